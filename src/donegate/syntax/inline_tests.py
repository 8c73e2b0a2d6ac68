"""Tests that live in a source file: Rust's, vitest's and Python's doctests."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from donegate.syntax.grammars import grammar_of, language_of, parse
from donegate.syntax.language import Edit, Language, Scope, code_in, edited, field, insert, text, without_tests

if TYPE_CHECKING:
    from tree_sitter import Node


def with_tests_of(path: str, before: bytes, after: bytes) -> bytes:
    """`before`, with the inline tests of `after` in place of its own."""
    old, new = parse(path, before), parse(path, after)
    if not old or not new:
        return before
    if grammar_of(path) == "python":
        return edited(before, _doctests(old, new, before))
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


def _blocks(language: Language, root: "Node") -> Iterator[tuple[Scope, "Node", list["Node"]]]:
    """The file and the lists of declarations in it, each with the headers that lead to it and its tests."""
    pending: list[tuple[Scope, Node]] = [((), root)]
    while pending:
        scope, block = pending.pop()
        yield scope, block, language.tests_among(block.children)
        for node in without_tests(language, block):
            if (body := node.child_by_field_name("body")) and body.type == "declaration_list":
                header = (node.text or b"")[: body.start_byte - node.start_byte]
                pending.append(((*scope, re.sub(rb"^pub(\(.*?\))? ", b"", header.strip())), body))


def _doctests(old: "Node", new: "Node", before: bytes) -> Iterator[Edit]:
    """Edits that give the module, classes and functions that both versions have the examples of the new one."""
    later = dict(_openings(new))
    for scope, first in _openings(old):
        was, now = _docstring(first), _docstring(later.get(scope))
        if scope not in later or was == now or b">>>" not in was + now:
            continue
        indent = before[before.rfind(b"\n", 0, first.start_byte) + 1 : first.start_byte]
        if was:
            yield Edit(first.start_byte, first.end_byte, now or b'""')
        else:
            yield insert(first.start_byte, now + (b"; " if indent.strip() else b"\n" + indent))


def _openings(root: "Node") -> Iterator[tuple[Scope, "Node"]]:
    """The first statement of the module and of each class and function."""
    pending: list[tuple[Scope, Node | None]] = [((), root)]
    while pending:
        scope, body = pending.pop()
        statements = code_in(body)
        yield from ((scope, first) for first in statements[:1])
        for statement in statements:
            node = statement.child_by_field_name("definition") or statement
            if node.type in ("class_definition", "function_definition"):
                decorators = map(text, code_in(statement)[:-1] if node != statement else [])  # a getter or its setter
                pending.append(((*scope, *decorators, field(node, "name")), node.child_by_field_name("body")))


def _docstring(first: "Node | None") -> bytes:
    is_text = first and first.type == "expression_statement" and [node.type for node in code_in(first)] == ["string"]
    return text(first) if is_text else b""
