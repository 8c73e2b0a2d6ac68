"""Python. A function is emptied by a `return` in front of its body, which leaves a generator a generator."""

import ast
import re
import warnings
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

_SYNONYMS = {
    "expression_list": "tuple",
    "pattern_list": "tuple_pattern",
    "typed_default_parameter": "default_parameter",
}
_TYPING = (b"typing", b"typing_extensions", b"collections.abc")
_DECLARES = re.compile(rb"@\s*(\w+\.)*(overload|abstract(class|static)?(method|property))\b")
_ZEROS = {
    **dict.fromkeys((b"int", b"__len__", b"__hash__", b"__int__", b"__index__"), b"0"),
    **dict.fromkeys((b"str", b"__str__", b"__repr__", b"__format__"), b'""'),
    **dict.fromkeys((b"bool", b"__bool__"), b"False"),
    **dict.fromkeys((b"float", b"__float__"), b"0.0"),
    **dict.fromkeys((b"bytes", b"__bytes__"), b'b""'),
    **dict.fromkeys((b"iterator", b"__iter__"), b"().__iter__()"),
    **dict.fromkeys((b"list", b"sequence", b"iterable"), b"[]"),
    **dict.fromkeys((b"dict", b"mapping"), b"{}"),
    b"set": b"{*()}",
}
_NOT_ZERO = {
    **dict.fromkeys((b"", b"None", b"False"), b"True"),
    **dict.fromkeys((b"0", b"0.0"), b"1"),
    **dict.fromkeys((b'""', b"''"), b'"emptied"'),
    **dict.fromkeys((b'b""', b"b''"), b'b"emptied"'),
    **dict.fromkeys((b"[]", b"()", b"list()", b"tuple()"), b"[None]"),
    **dict.fromkeys((b"{}", b"dict()"), b"{None: None}"),
    b"set()": b"{None}",
    b"iter(())": b"iter([None])",
    b"iter([])": b"iter([None])",
}


class Python:
    def parts(self, node: "Node", children: list["Node"]) -> Parts:
        match node.type:
            case "comment" | "line_continuation":
                return []
            case "string" | "concatenated_string" if (value := _value(node)) is not None:
                return [value]
            case "string_start" | "string_end" | "integer" | "float":
                return [text(node).strip(b"'\"").lower()]
            case "string_content" | "format_specifier":
                return [text(node)]
            case "parenthesized_expression" | "typed_parameter":
                return code_in(node)[:1]
            case "function_definition" | "typed_default_parameter":
                children = without(children, "type", "type_parameter", "->", ":")
            case "subscript" | "tuple_pattern" | "case_clause" if _has_lone_comma(children):
                return as_written(node, children)
            case _ if _does_nothing(node):
                return []
        kind = _SYNONYMS.get(node.type, node.type)
        return group(kind, without(children, ",", ";", "(", ")")) if children else as_written(node, children)

    def tests_among(self, children: list["Node"]) -> list["Node"]:
        return []

    def scope(self, node: "Node") -> bytes | None:
        if node.type == "class_definition":
            return field(node, "name")
        if node.type == "block" and node.parent and _is_for_types(node.parent):
            return None
        return None if node.type in ("function_definition", "decorated_definition") and _declares(node) else b""

    def definition(self, node: "Node") -> Definition | None:
        if node.type == "assignment":
            name, value = node.child_by_field_name("left"), node.child_by_field_name("right")
            is_named = name and name.type == "identifier" and value and value.type == "lambda"
            return Definition(name, value) if is_named and name and value else None
        function = node.child_by_field_name("definition") or node
        name = function.child_by_field_name("name") if function.type == "function_definition" else None
        return Definition(name, function) if name else None

    def versions(self, definition: Definition, source: bytes) -> list[Edit]:
        function = definition.function
        body = function.child_by_field_name("body")
        if body and function.type == "lambda":
            return [insert(body.start_byte, b" %s if 1 else " % _NOT_ZERO.get(text(body), b"None"))]
        if not (statements := _statements(function)):
            return []
        first = statements[0]
        indent = source[source.rfind(b"\n", 0, first.start_byte) + 1 : first.start_byte]
        is_compound = first.type.endswith("_definition") or any(child.type == ":" for child in first.children)
        return [
            insert(first.start_byte, _way_out(definition, first, source) + (b"\n" + indent if is_compound else b"; "))
        ]


def _way_out(definition: Definition, first: "Node", source: bytes) -> bytes:
    function = definition.function
    nodes = (
        node for statement in _statements(function) for node in inside(statement, ("function_definition", "lambda"))
    )
    if any(node.type == "yield" for node in nodes):
        # A context manager that doesn't yield is an error, which any caller would notice.
        return b"yield; return" if b"contextmanager" in b"".join(_decorators(function)) else b"return"
    if first.type == "return_statement" and (other := _NOT_ZERO.get(text(first).removeprefix(b"return").strip())):
        return b"return " + other
    name = text(definition.name)
    if use := re.search(rb"^[ \t]*@%s(\(|\s)" % re.escape(name), source, re.MULTILINE):
        # A decorator runs on import, so it is emptied to one that leaves the function as it is.
        parameter = re.match(rb"\(\s*(\w+)", field(function, "parameters"))
        return b"return " + (parameter[1] if parameter and use[1] != b"(" else b"lambda function: function")
    annotation = re.fullmatch(rb"(?:\w+\.)*(\w+)(\[.*\])?", field(function, "return_type"), re.DOTALL)
    return b"return " + _ZEROS.get(name if name[:2] == b"__" else annotation[1].lower() if annotation else b"", b"None")


def _statements(function: "Node") -> list["Node"]:
    return [node for node in code_in(function.child_by_field_name("body")) if not _does_nothing(node)]


def _does_nothing(node: "Node") -> bool:
    match node.type:
        case "expression_statement":
            first, *rest = node.children
            is_text = first.type in ("string", "concatenated_string") and _value(first) is not None
            return not rest and (is_text or first.type == "ellipsis")
        case "import_from_statement":
            return field(node, "module_name") in _TYPING
        case "future_import_statement":
            return text(node).split()[3:] == [b"annotations"]
        case "decorated_definition":
            return any(re.fullmatch(rb"@(\w+\.)*overload", text(child)) for child in node.children[:-1])
    return node.type == "pass_statement" or (_is_for_types(node) and not node.child_by_field_name("alternative"))


def _is_for_types(node: "Node") -> bool:
    return node.type == "if_statement" and bool(re.fullmatch(rb"(\w+\.)?TYPE_CHECKING", field(node, "condition")))


def _declares(node: "Node") -> bool:
    """Whether it is abstract, an overload, or a member of a protocol that has no body to inherit."""
    function = node.child_by_field_name("definition") or node
    if function.type != "function_definition":
        return False
    if any(_DECLARES.match(decorator) for decorator in _decorators(function)):
        return True
    owner = node.parent.parent if node.parent else None
    is_member = owner and re.search(rb"[(,.\s]Protocol\b", field(owner, "superclasses"))
    return bool(is_member) and all(statement.type == "raise_statement" for statement in _statements(function))


def _decorators(function: "Node") -> list[bytes]:
    siblings = function.parent.children if function.parent and function.parent.type == "decorated_definition" else []
    return [text(node) for node in siblings if node.type == "decorator"]


def _has_lone_comma(children: list["Node"]) -> bool:
    """`a[1,]` is not `a[1]`."""
    types = [child.type for child in children if not child.is_extra]
    return types.count(",") == 1 and "".join(types[types.index(",") + 1 :][:1]) in ("]", ")", ":")


def _value(string: "Node") -> bytes | None:
    """The same however a string is quoted or split. None for an f-string."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ascii(ast.literal_eval(f"({text(string).decode()})")).encode()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
