"""How one node of a syntax tree can be got wrong. The result should look like something that a person wrote."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

Mistake = tuple[str, int, int, bytes]
"""The kind, the bytes from and to, and what takes their place."""


@dataclass(frozen=True)
class Dialect:
    left_alone: tuple[str, ...]
    """Nodes that don't run, or in which little is allowed."""
    negation: bytes
    to_text: bytes
    conversions: tuple[bytes, ...]


PYTHON = Dialect(("type", "string", "case_pattern"), b"not ", b"str", (b"int", b"float", b"str", b"list", b"tuple"))
JAVASCRIPT = Dialect(("literal_type",), b"!", b"String", (b"Number", b"String", b"parseInt", b"parseFloat"))


def _both_ways(*pairs: tuple[str, str]) -> dict[str, str]:
    return dict(pairs) | {second: first for first, second in pairs}


_OPPOSITES = _both_ways(("==", "!="), ("===", "!=="), ("is", "is not"))
_OPERATORS = {
    "off-by-one": _both_ways(("<", "<="), (">", ">=")),
    "inverted-condition": _OPPOSITES,
    "wrong-operator": _both_ways(("+", "-"), ("+=", "-="), ("*", "/"), ("and", "or"), ("&&", "||"))
    | {"//": "%", "%": "/"},
}
_OPERATIONS = (
    *("binary_operator", "boolean_operator", "comparison_operator", "augmented_assignment"),
    *("binary_expression", "augmented_assignment_expression"),
)
_BRANCHES = ("if_statement", "elif_clause", "while_statement", "do_statement", "ternary_expression")
_CALLS = ("call", "call_expression", "new_expression")
_ATOMS = ("identifier", "attribute", "subscript", "member_expression", "subscript_expression", *_CALLS)
_NOT_POSITIONAL = ("keyword_argument", "list_splat", "dictionary_splat", "spread_element")
_IMPORTS = ("import_statement", "import_from_statement", "export_statement")
_MODULE_NAME = re.compile(rb"(\w+)(?:\.[cm]?[jt]sx?|\.json)?['\"]$|(\w+)$")


def mistakes_at(node: "Node", dialect: Dialect) -> Iterator[Mistake]:
    if node.type in _OPERATIONS:
        yield from _operators(node, dialect)
    elif node.type in ("integer", "number") and re.fullmatch(rb"0|[1-9]\d{0,8}", _text(node)):
        yield _put("off-by-one", node, b"%d" % (int(_text(node)) + 1))
        yield _put("type-mismatch", node, b'"%s"' % _text(node))
    elif node.type in _BRANCHES and (condition := node.child_by_field_name("condition")):
        yield from _inverted(condition, dialect)
    elif node.type == "conditional_expression":
        yield from _inverted(_parts(node)[1], dialect)
    elif node.type in _CALLS:
        yield from _call(node, dialect)
    elif node.type == "return_statement":
        for value in (part for part in _parts(node) if part.type in _ATOMS + _OPERATIONS):
            yield _put("type-mismatch", value, b"%s(%s)" % (dialect.to_text, _text(value)))
    elif node.type in _IMPORTS:
        fields = ("module_name", "name") if dialect is PYTHON else ("source",)
        for name in (name for field in fields for name in node.children_by_field_name(field)):
            yield from _misspelt(name.child_by_field_name("name") or name)


def _operators(node: "Node", dialect: Dialect) -> Iterator[Mistake]:
    for operator in (child for child in node.children if not child.is_named):
        for kind, others in _OPERATORS.items():
            if other := others.get(operator.type):
                yield _put(kind, operator, other.encode())
        if dialect is PYTHON and operator.type in ("in", "not in"):
            yield _put("inverted-condition", operator, b"not in" if operator.type == "in" else b"in")


def _inverted(condition: "Node", dialect: Dialect) -> Iterator[Mistake]:
    while condition.type == "parenthesized_expression":
        condition = _parts(condition)[0]
    if condition.children and condition.children[0].type in ("not", "!"):
        yield _put("inverted-condition", condition, _text(_parts(condition)[0]))
    elif condition.type in _ATOMS:
        yield _put("inverted-condition", condition, dialect.negation + _text(condition))
    # An equality is inverted at its operator.
    elif not any(kind == "inverted-condition" for kind, *_ in _operators(condition, dialect)):
        yield _put("inverted-condition", condition, b"%s(%s)" % (dialect.negation, _text(condition)))


def _call(node: "Node", dialect: Dialect) -> Iterator[Mistake]:
    listed, function = node.child_by_field_name("arguments"), node.child_by_field_name("function")
    if not listed or listed.type not in ("argument_list", "arguments"):
        return
    arguments, name = _parts(listed), _text(function) if function else b""
    for first, second in pairwise(arguments):
        if first.type not in _NOT_POSITIONAL and second.type not in _NOT_POSITIONAL and _text(first) != _text(second):
            between = _text(listed)[first.end_byte - listed.start_byte : second.start_byte - listed.start_byte]
            yield "swapped-arguments", first.start_byte, second.end_byte, _text(second) + between + _text(first)
    if len(arguments) == 1:
        (only,) = arguments
        if name in dialect.conversions and only.type in _ATOMS and b"\n" not in _text(only):
            yield _put("type-mismatch", node, _text(only))
        elif name in (b"require", b"import") and only.type == "string":
            yield from _misspelt(only)


def _misspelt(name: "Node") -> Iterator[Mistake]:
    """A plural for a singular, or the other way round."""
    if match := _MODULE_NAME.search(text := _text(name)):
        start, end = match.span(match.lastindex or 0)
        word = text[start:end]
        other = word[:-1] if word.endswith(b"s") and len(word) > 1 else word + b"s"
        if not keyword.iskeyword(other.decode()):
            yield _put("broken-import", name, text[:start] + other + text[end:])


def _parts(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if not child.is_extra]


def _text(node: "Node") -> bytes:
    return node.text or b""


def _put(kind: str, node: "Node", text: bytes) -> Mistake:
    return kind, node.start_byte, node.end_byte, text
