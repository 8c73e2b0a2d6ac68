"""What differs between two versions of a source file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING

from donegate.syntax.grammars import language_of, parse
from donegate.syntax.language import Definition, Edit, Language, Scope, group, text, without_tests

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES_ONLY = re.compile(r"\.d\.[cm]?ts$")
_GAP = 0.05  # the share of a file's lines that may be in syntax that is newer than the grammar


@dataclass(frozen=True)
class Function:
    name: str
    line: int
    """That of the name, counted from 1."""
    versions: tuple[Edit, ...]
    """Ways to empty it, of which the last is sure to compile. There are none if it is empty already."""


def is_readable(path: str, source: bytes) -> bool:
    """Whether the language is known and the source parses, but for a few lines at most."""
    if not (root := parse(path, source)):
        return False
    unread: set[int] = set()
    pending = [root]
    while pending:
        node = pending.pop()
        faulty = [child for child in node.children if child.has_error]
        if node.is_error or (node.has_error and not faulty):
            unread.update(range(node.start_point[0], node.end_point[0] + 1))
        else:
            pending += faulty
    return bool(_TYPES_ONLY.search(path)) or len(unread) <= _GAP * source.count(b"\n")


def meaning(path: str, source: bytes) -> bytes:
    """A digest that ignores comments, layout, inline tests and types. In an unknown language every byte counts."""
    root = parse(path, b"" if _TYPES_ONLY.search(path) else source)
    return _meaning(language_of(path), root) if root else sha256(source).digest()


def means_the_same(path: str, before: bytes, after: bytes) -> bool:
    """An absent file is given as b""."""
    return before == after or meaning(path, before) == meaning(path, after)


def changed_functions(path: str, before: bytes, after: bytes) -> list[Function]:
    """The outermost named functions of `after` that are new or mean something else, in the order of the file."""
    old, new = parse(path, before), parse(path, after)
    if not old or not new:
        return []
    language = language_of(path)
    known = {(scope, _meaning(language, node)) for scope, node, _ in _definitions(language, old)}
    return [
        Function(
            text(found.name).decode(errors="replace").strip("'\""),
            found.name.start_point[0] + 1,
            tuple(language.versions(found, after)),
        )
        for scope, node, found in _definitions(language, new)
        if (scope, _meaning(language, node)) not in known
    ]


def _meaning(language: Language, root: "Node") -> bytes:
    digest = sha256()
    pending: list[Node | bytes] = [root]  # no recursion: a long chain of `+` is a deep tree
    while pending:
        part = pending.pop()
        if isinstance(part, bytes):
            digest.update(b"%d:%s" % (len(part), part))
        elif part.is_error:
            pending.append(text(part))
        elif part.child_count or part != root:  # the root of an empty file is no token
            pending.extend(reversed(language.parts(part, without_tests(language, part))))
        else:
            pending.extend(reversed(group(part.type, [])))
    return digest.digest()


def _definitions(language: Language, root: "Node") -> Iterator[tuple[Scope, "Node", Definition]]:
    pending: list[tuple[Scope, Node]] = [((), root)]
    while pending:
        scope, node = pending.pop()
        if (name := language.scope(node)) is None:
            continue
        if found := language.definition(node):
            yield scope, node, found
        else:
            inner = (*scope, name) if name else scope
            pending.extend((inner, child) for child in reversed(without_tests(language, node)) if child.is_named)
