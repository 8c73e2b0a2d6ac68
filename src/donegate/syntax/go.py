"""Go. The results are given blank names, so that a bare `return` gives their zero values whatever their types."""

import re
from typing import TYPE_CHECKING

from donegate.syntax.language import Definition, Edit, Parts, as_written, code_in, field, insert, text, without

if TYPE_CHECKING:
    from tree_sitter import Node

_DIRECTIVE = re.compile(rb"//(go:(?!generate)|export | ?\+build )")
_ZERO = re.compile(rb'nil|false|0|0\.0|""|[\w.]+\{\}')
_NOT_ZERO = {b"false": b"true", b"0": b"1", b"0.0": b"1.0", b'""': b'"emptied"'}


class Go:
    def parts(self, node: "Node", children: list["Node"]) -> Parts:
        match node.type:
            case "comment":
                return [text(node).strip()] if _DIRECTIVE.match(text(node)) else []
            case "source_file" if any(c.type == "import_declaration" and b'"C"' in text(c) for c in children):
                return [text(child) if child.type == "comment" else child for child in children]  # they hold C code
            case "source_file" if len(code_in(node)) == 1:
                return as_written(node, without(children, "package_clause"))  # a file for the package's comment
            case "interpreted_string_literal" | "raw_string_literal":
                return [text(node)]
            case "parenthesized_expression":
                return code_in(node)
            case "for_clause":
                return as_written(node, children)
        return as_written(node, without(children, ",", ";"))

    def tests_among(self, children: list["Node"]) -> list["Node"]:
        return []

    def scope(self, node: "Node") -> bytes | None:
        return field(node, "name") if node.type == "var_spec" else b""

    def definition(self, node: "Node") -> Definition | None:
        if node.type in ("function_declaration", "method_declaration"):
            name = node.child_by_field_name("name")
            return Definition(name, node) if name and node.child_by_field_name("body") else None
        if node.type in ("var_spec", "keyed_element"):
            values = code_in(node.child_by_field_name("value"))
            if [value.type for value in values] == ["func_literal"]:
                return Definition(code_in(node)[0], values[0])
        return None

    def versions(self, definition: Definition, source: bytes) -> list[Edit]:
        body, result = map(definition.function.child_by_field_name, ("body", "result"))
        statements = [statement for listed in code_in(body) for statement in code_in(listed)]
        if not body or not statements:
            return []
        first, start = statements[0], body.start_byte + 1
        returned = code_in(first)[:1] if first.type == "return_statement" else []
        values = [text(value) for listed in returned for value in code_in(listed)]
        if first.type == "return_statement" and (values or not result) and all(map(_ZERO.fullmatch, values)):
            others = [_NOT_ZERO.get(value, value) for value in values]
            way_out = b'panic("emptied")' if others == values else b"return " + b", ".join(others)
            return [insert(start, b" if true { %s };" % way_out)]
        results = [] if not result else code_in(result) if result.type == "parameter_list" else [result]
        if not result or any(each.type == "parameter_declaration" and field(each, "name") for each in results):
            return [insert(start, b" if true { return };")]
        named = b", ".join(b"_ " + text(each) for each in results)
        return [Edit(result.start_byte, start, b"(%s) { if true { return };" % named)]
