"""JavaScript and TypeScript.

The early return stands behind `if (1)`, because TypeScript rejects code that it knows can't be reached.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from donegate.syntax.language import (
    Definition,
    Edit,
    Parts,
    as_written,
    code_in,
    field,
    group,
    insert,
    inside,
    text,
    without,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_NEVER_RUNS = {
    *("comment", "type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation"),
    *("asserts_annotation", "interface_declaration", "type_alias_declaration", "ambient_declaration"),
    *("function_signature", "method_signature", "abstract_method_signature", "index_signature", "implements_clause"),
    *("accessibility_modifier", "override_modifier", "readonly", "abstract"),
}
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")
_EXPRESSIONS = ("arrow_function", "function_expression", "generator_function")
_DECLARATIONS = ("function_declaration", "generator_function_declaration", "method_definition")
_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "public_field_definition": ("name", "value"),
    "pair": ("key", "value"),
    "assignment_expression": ("left", "right"),
}
_ZEROS = {b"boolean": b"false", b"number": b"0", b"string": b'""'}
_NOT_ZERO = {
    **dict.fromkeys((b"undefined", b"void 0", b"null", b"false"), b"true"),
    **dict.fromkeys((b'""', b"''", b"``"), b'"emptied"'),
    b"0": b"1",
    b"[]": b"[null]",
}
_THROW = b'if (1) throw "emptied";'
# TypeScript wants every field assigned where a constructor returns, so it is told that this return isn't reached.
_LEAVE_CONSTRUCTOR = b"if (1) { const stop: () => never = (() => {}) as never; stop();\n// @ts-ignore\nreturn; }"


@dataclass(frozen=True)
class JavaScript:
    is_typed: bool

    def parts(self, node: "Node", children: list["Node"]) -> Parts:
        if _never_runs(node, children):
            return []
        match node.type:
            case "string":
                return group("string", [re.sub(rb"""\\(['"])|(\\.)""", rb"\1\2", text(node)[1:-1])])
            case "jsx_text":
                lines = re.sub(rb"\A\s*\n\s*|\s*\n\s*\Z", b"", text(node))
                return [re.sub(rb"\s*\n\s*", b" ", lines)] if lines else []
            case kind if kind in _WRAPPERS:
                # `(a?.b).c` throws where `a?.b.c` doesn't.
                inner = code_in(node)[:1]
                return group("()", inner) if inner and inner[0].child_by_field_name("optional_chain") else inner
            case "required_parameter" | "optional_parameter":
                is_field = any(child.type in ("accessibility_modifier", "readonly") for child in children)
                return [*[b"\0field"] * is_field, *without(children, "?")]
            case "formal_parameters":
                return [part for child in code_in(node) for part in (b"\0,", child)][1:]
            case "array" | "array_pattern":  # a comma can leave a hole, but for the last
                *elements, closing = without(children, "comment")
                return group(node.type, [*elements[: -1 if elements[-1].type == "," else None], closing])
            case "for_statement":
                return group(node.type, [b";" if child.type == "empty_statement" else child for child in children])
            case "class_heritage":
                return children
            case "type_assertion":
                return children[-1:]
            case "public_field_definition" | "variable_declarator" | "method_definition":
                children = without(children, "?", "!")
        return as_written(node, without(children, ",", ";"))

    def tests_among(self, children: list["Node"]) -> list["Node"]:
        return [
            node
            for node in children
            if node.type == "if_statement" and not node.child_by_field_name("alternative")
            if re.fullmatch(rb"\(\s*import\.meta\.vitest\s*\)", field(node, "condition"))
        ]

    def scope(self, node: "Node") -> bytes | None:
        if node.type in _NEVER_RUNS:
            return None
        return field(node, _BINDINGS[node.type][0] if node.type in _BINDINGS else "name")

    def definition(self, node: "Node") -> Definition | None:
        name, value = node.child_by_field_name("name"), None
        if node.type in _DECLARATIONS or (name and node.type in _EXPRESSIONS and not _is_called_at_once(node)):
            return Definition(name, node) if name else None
        if node.type in _BINDINGS:
            name, value = map(node.child_by_field_name, _BINDINGS[node.type])
        elif node.type == "export_statement":
            name = next((child for child in node.children if child.type in ("default", "=")), None)
            value = code_in(node)[-1] if name else None
        while value and value.type in _WRAPPERS:
            value = code_in(value)[0]
        if not (name and value and value.type in _EXPRESSIONS):
            return None
        name = name.child_by_field_name("property") or name
        is_nameless = text(name) in (b"default", b"exports", b"=")
        return Definition((is_nameless and value.child_by_field_name("name")) or name, value)

    def versions(self, definition: Definition, source: bytes) -> list[Edit]:
        function = definition.function
        if not (body := function.child_by_field_name("body")):
            return []
        if function.type == "method_definition" and text(definition.name) == b"constructor":
            return self._constructor(function, body)
        statements = without(code_in(body), "empty_statement")
        returns = field(function, "return_type").lstrip(b": ")
        if body.type != "statement_block":
            emptied = insert(body.start_byte, b"1 ? %s : " % self._value(returns, text(body)))
            throwing = Edit(body.start_byte, body.end_byte, b"{ %s return (%s); }" % (_THROW, text(body)))
        elif statements:
            first = statements[0]
            only = (text(next(iter(code_in(first)), None)) or b"undefined") if first.type == "return_statement" else b""
            never_ends = function.type in _EXPRESSIONS and statements[-1].type == "throw_statement"
            value = self._value(returns, only) if returns or only or never_ends or _returns_a_value(body) else b""
            emptied = insert(body.start_byte + 1, b" if (1) return %s;" % value)
            throwing = insert(body.start_byte + 1, _THROW)
        else:
            return []
        # One more return can change a type that is inferred, such as that of a type guard.
        return [emptied, throwing] if self.is_typed and not returns else [emptied]

    def _value(self, returns: bytes, only: bytes) -> bytes:
        zero = b"[]" if re.fullmatch(rb"[\w. ]+\[\]", returns) else _ZEROS.get(returns, b"undefined")
        return _NOT_ZERO.get(only, zero) + (b" as never" if self.is_typed else b"")

    def _constructor(self, function: "Node", body: "Node") -> list[Edit]:
        statements = code_in(body)
        parameters = code_in(function.child_by_field_name("parameters"))
        has_fields = any(part.type in ("accessibility_modifier", "readonly") for p in parameters for part in p.children)
        if not statements and not has_fields:
            return []
        calls = [node for node in statements if any(field(part, "function") == b"super" for part in inside(node))]
        offset = calls[-1].end_byte if calls else body.start_byte + 1
        if statements[-1:] == calls[-1:]:  # nothing follows that could be skipped
            return [insert(offset, b";" + _THROW)]
        return [insert(offset, b";" + (_LEAVE_CONSTRUCTOR if self.is_typed else b"if (1) return;"))]


def _never_runs(node: "Node", children: list["Node"]) -> bool:
    if node.type in ("import_statement", "export_statement", "import_specifier", "export_specifier"):
        return any(
            child.type == "type" or (child.type != "comment" and child.type in _NEVER_RUNS) for child in children
        )
    if node.type == "jsx_expression":
        return not code_in(node)
    if node.type == "comment":
        return not re.match(rb"/[/*\s]+@jsx", text(node))  # it says what a tag is compiled to
    return node.type in _NEVER_RUNS or node.type == "empty_statement"


def _is_called_at_once(function: "Node") -> bool:
    outer = function.parent
    while outer and outer.type in _WRAPPERS:
        outer = outer.parent
    return outer is not None and outer.type in ("call_expression", "member_expression")


def _returns_a_value(body: "Node") -> bool:
    return any(node.type == "return_statement" and code_in(node) for node in inside(body, _EXPRESSIONS + _DECLARATIONS))
