"""The small mistakes that could be made in a file of Python, TypeScript or JavaScript."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, Literal, get_args

from donegate.authoring.mistakes import JAVASCRIPT, PYTHON, mistakes_at
from donegate.syntax import grammar_of, inside, parser_for

if TYPE_CHECKING:
    from tree_sitter import Parser, Tree

Kind = Literal[
    "off-by-one", "inverted-condition", "wrong-operator", "swapped-arguments", "type-mismatch", "broken-import"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

_DIALECTS = {"python": PYTHON, "typescript": JAVASCRIPT, "tsx": JAVASCRIPT}


@dataclass(frozen=True)
class Fault:
    kind: str
    path: str
    line: int
    """The first that changes, counted from 1."""
    before: str
    after: str
    """That line, or a long one's part around the change."""
    start: int = field(repr=False)
    end: int = field(repr=False)
    replacement: bytes = field(repr=False)

    def apply(self, source: bytes) -> bytes:
        return source[: self.start] + self.replacement + source[self.end :]


def faults_in(path: str, source: bytes, kinds: Collection[str] = KINDS) -> list[Fault]:
    """In the order of the file. There are none in another language, or in a file that does not parse."""
    if (grammar := grammar_of(path)) not in _DIALECTS:
        return []
    parser, dialect = parser_for(grammar), _DIALECTS[grammar]
    tree = parser.parse(source)
    if tree.root_node.has_error:
        return []
    faults = (
        _fault(kind, path, source, start, end, text)
        for node in inside(tree.root_node, dialect.left_alone)
        for kind, start, end, text in mistakes_at(node, dialect)
        if kind in kinds
    )
    sound = [fault for fault in faults if _parses(parser, tree, source, fault)]
    return sorted(sound, key=lambda fault: (fault.line, fault.start))


def _fault(kind: str, path: str, source: bytes, start: int, end: int, text: bytes) -> Fault:
    if re.fullmatch(rb"\w\w", source[start - 1 : start] + text[:1]):  # `if(x)` must not become `ifnot (x)`
        text = b" " + text
    if re.fullmatch(rb"\w\w", text[-1:] + source[end : end + 1]):
        text += b" "
    pairs = zip(source[start:end], text, strict=False)
    first = start + len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    shown = slice(max(source.rfind(b"\n", 0, first) + 1, first - 100), first + 100)
    before, after = (
        whole[shown].split(b"\n")[0].decode(errors="replace").strip()
        for whole in (source, source[:start] + text + source[end:])
    )
    return Fault(kind, path, source.count(b"\n", 0, first) + 1, before, after, start, end, text)


def _parses(parser: "Parser", tree: "Tree", source: bytes, fault: Fault) -> bool:
    """`a+-b` must not become `a--b`. Only the changed part is parsed again."""
    faulty, new_end = fault.apply(source), fault.start + len(fault.replacement)
    points = _point(source, fault.start), _point(source, fault.end), _point(faulty, new_end)
    edited = tree.copy()
    edited.edit(fault.start, fault.end, new_end, *points)
    return not parser.parse(faulty, edited).root_node.has_error


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1
