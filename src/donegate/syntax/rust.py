"""Rust. The early return stands behind `if true`, so that nothing is unused or unreachable, which would warn."""

import re
from typing import TYPE_CHECKING

from donegate.syntax.language import Definition, Edit, Parts, as_written, code_in, field, insert, text, without

if TYPE_CHECKING:
    from tree_sitter import Node

_COMMENTS = ("line_comment", "block_comment")
_FOR_TESTS = re.compile(rb"#!?\[((\w+::)*(test|rstest|test_case|bench)[(\]]|cfg\((test\)|all\(([^()]*,)?test[,)]))")
_FOR_READERS = re.compile(rb"#!?\[(doc|allow|expect|warn|must_use)\b")
_SURE_ZEROS = {
    rb"(\(\))?": b"",
    rb"bool": b"false",
    rb"[iu](8|16|32|64|128|size)": b"0",
    rb"f(32|64)": b"0.0",
    rb"&('\w+ )?str": b'""',
    rb"Option<.*>": b"None",
    rb"String": b"String::new()",
}
_ZERO = (
    rb'(?:false|0|0\.0|""(?:\.\w+\(\))?|None|\(\)|&\[\]|vec!\[\]'
    rb"|\w+::default\(\)|(?:Vec|String|\w+Map|\w+Set)::new\(\))"
)
_ONLY_ZERO = re.compile(rb"(?:return)?(?:Ok\()?(%s|\w+\{(?:\w+:%s,?)*\})\)?;?" % (_ZERO, _ZERO))
_NOT_ZERO = {b"false": b"true", b"0": b"1", b"0.0": b"1.0", b'""': b'"emptied"'}


class Rust:
    def parts(self, node: "Node", children: list["Node"]) -> Parts:
        match node.type:
            case "line_comment" | "block_comment":
                return []
            case "attribute_item" | "inner_attribute_item" if _FOR_READERS.match(text(node)):
                return []
            case "string_literal" | "raw_string_literal" | "token_repetition" | "token_repetition_pattern":
                return [text(node)]  # not all of their text is in their children
            case "parenthesized_expression":
                return code_in(node)
            case "token_tree" | "token_tree_pattern" | "tuple_pattern" | "tuple_type":
                # Commas count here, but for a trailing one that doesn't make a tuple of one.
                tokens = without(children, *_COMMENTS)
                types = [token.type for token in tokens]
                if types[-2:-1] == [","] and (types.count(",") > 1 or types[0] != "("):
                    del tokens[-2]
                return as_written(node, tokens)
        return as_written(node, without(children, ","))

    def tests_among(self, children: list["Node"]) -> list["Node"]:
        tests: list[Node] = []
        item: list[Node] = []  # attributes and comments are siblings of what they belong to
        for node in children:
            if node.type == "inner_attribute_item" and _is_for_tests(node):
                return [child for child in children if child.is_named]
            item.append(node)
            if node.type != "attribute_item" and node.type not in _COMMENTS:
                if any(part.type == "attribute_item" and _is_for_tests(part) for part in item):
                    tests += [part for part in item if not text(part).startswith((b"//!", b"/*!"))]
                item = []
        return tests

    def scope(self, node: "Node") -> bytes | None:
        if node.type == "impl_item":
            return b"".join((field(node, "trait") + b":" + field(node, "type")).split())
        return field(node, "name") if node.type in ("mod_item", "trait_item") else b""

    def definition(self, node: "Node") -> Definition | None:
        name = node.child_by_field_name("name") if node.type == "function_item" else None
        return Definition(name, node) if name else None

    def versions(self, definition: Definition, source: bytes) -> list[Edit]:
        body = definition.function.child_by_field_name("body")
        statements = without(code_in(body), "inner_attribute_item", *_COMMENTS)
        if not body or not statements:
            return []
        attributes = [node for node in body.children if node.type == "inner_attribute_item"]
        start = attributes[-1].end_byte if attributes else body.start_byte + 1
        returns = field(definition.function, "return_type")

        def early(value: bytes) -> Edit:
            return insert(start, b" if true { return %s; }" % value)

        panic = insert(start, b' if true { panic!("emptied"); }')
        if only := _ONLY_ZERO.fullmatch(b"".join(text(statements[0]).split())):
            other = _NOT_ZERO.get(only[1])
            return [early(only[0].removeprefix(b"return").rstrip(b";").replace(only[1], other)) if other else panic]
        if text(statements[0]) == b"return;":
            return [panic]
        for pattern, zero in _SURE_ZEROS.items():
            if re.fullmatch(pattern, returns, re.DOTALL):
                return [early(zero)]
        if re.match(rb"impl (\w+::)*\w*Iterator\b", returns):  # two returns can't have different types
            return [Edit(body.start_byte, body.end_byte, b"{ core::iter::empty() }"), panic]
        if re.match(rb"!|impl\b", returns) or text(definition.name) == b"default":  # which would call itself
            return [panic]
        is_result = re.match(rb"(\w+::)*\w*Result\b", returns)
        return [early(b"Ok(Default::default())" if is_result else b"Default::default()"), panic]


def _is_for_tests(attribute: "Node") -> bool:
    return bool(_FOR_TESTS.match(b"".join(text(attribute).split())))
