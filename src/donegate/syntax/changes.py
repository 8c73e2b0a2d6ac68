"""What differs between two versions of a source file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING

from donegate.syntax.grammars import grammar_of, language_of, parser_for
from donegate.syntax.language import Definition, Edit, Language, edited, group, insert, text

if TYPE_CHECKING:
    from tree_sitter import Node

Scope = tuple[bytes, ...]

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
    if not (root := _parse(path, source)):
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
    root = _parse(path, b"" if _TYPES_ONLY.search(path) else source)
    return _meaning(language_of(path), root) if root else sha256(source).digest()


def means_the_same(path: str, before: bytes, after: bytes) -> bool:
    """An absent file is given as b""."""
    return before == after or meaning(path, before) == meaning(path, after)


def changed_functions(path: str, before: bytes, after: bytes) -> list[Function]:
    """The outermost named functions of `after` that are new or mean something else, in the order of the file."""
    old, new = _parse(path, before), _parse(path, after)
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


def with_tests_of(path: str, before: bytes, after: bytes) -> bytes:
    """`before`, with the inline tests of `after` in place of its own."""
    old, new = _parse(path, before), _parse(path, after)
    if not old or not new:
        return before
    language = language_of(path)
    old_blocks, new_blocks = list(_blocks(language, old)), list(_blocks(language, new))
    old_tests, new_tests = (
        [(scope, text(test)) for scope, _, tests in blocks for test in tests] for blocks in (old_blocks, new_blocks)
    )
    if old_tests == new_tests:
        return before
    edits = [Edit(test.start_byte, test.end_byte, b"") for _, _, tests in old_blocks for test in tests]
    ends = {scope: block.end_byte - 1 for scope, block, _ in old_blocks} | {(): len(before)}
    for scope, _, tests in new_blocks:
        if tests:
            # Tests in a new module get a module that has nothing else in it.
            depth = max(depth for depth in range(len(scope) + 1) if scope[:depth] in ends)
            lines = [*(header + b" {" for header in scope[depth:]), *map(text, tests), *[b"}"] * len(scope[depth:])]
            edits.append(insert(ends[scope[:depth]], b"\n".join([b"", *lines, b""])))
    return edited(before, edits)


def _parse(path: str, source: bytes) -> "Node | None":
    grammar = grammar_of(path)
    return parser_for(grammar).parse(source).root_node if grammar else None


def _without_tests(language: Language, node: "Node") -> list["Node"]:
    children = node.children
    tests = set(language.tests_among(children))
    return [child for child in children if child not in tests] if tests else children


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
            pending.extend(reversed(language.parts(part, _without_tests(language, part))))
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
            pending.extend((inner, child) for child in reversed(_without_tests(language, node)) if child.is_named)


def _blocks(language: Language, root: "Node") -> Iterator[tuple[Scope, "Node", list["Node"]]]:
    """The file and the lists of declarations in it, each with the headers that lead to it and its tests."""
    pending: list[tuple[Scope, Node]] = [((), root)]
    while pending:
        scope, block = pending.pop()
        yield scope, block, language.tests_among(block.children)
        for node in _without_tests(language, block):
            if (body := node.child_by_field_name("body")) and body.type == "declaration_list":
                header = (node.text or b"")[: body.start_byte - node.start_byte]
                pending.append(((*scope, re.sub(rb"^pub(\(.*?\))? ", b"", header.strip())), body))
