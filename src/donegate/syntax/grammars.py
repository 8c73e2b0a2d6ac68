"""Which language a file is in, and its parser."""

import re
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from donegate.syntax.go import Go
from donegate.syntax.javascript import JavaScript
from donegate.syntax.language import Language
from donegate.syntax.python import Python
from donegate.syntax.rust import Rust

if TYPE_CHECKING:
    import tree_sitter

# `<T>x` is a cast in TypeScript and a tag in TSX, so they need a grammar each.
_SUFFIXES: dict[str, tuple[str, Language]] = {
    ".py": ("python", Python()),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", JavaScript(is_typed=True))),
    ".tsx": ("tsx", JavaScript(is_typed=True)),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("tsx", JavaScript(is_typed=False))),
    ".go": ("go", Go()),
    ".rs": ("rust", Rust()),
}
_GENERIC_OVERLOAD = re.compile(rb"([\w>)\]}/]\s*\n[ \t]*)[ \t](?=<(const |[A-Z\r\n]))")


def grammar_of(path: str) -> str | None:
    known = _SUFFIXES.get(PurePosixPath(path).suffix)
    return known[0] if known else None


def language_of(path: str) -> Language:
    return _SUFFIXES[PurePosixPath(path).suffix][1]


def parse(path: str, source: bytes) -> "tree_sitter.Node | None":
    """None for an unknown language."""
    if not (grammar := grammar_of(path)):
        return None
    root = parser_for(grammar).parse(source).root_node
    if root.has_error and grammar == "typescript":
        # The grammar needs a semicolon between generic call signatures. It replaces a space, so that no byte moves.
        mended = parser_for(grammar).parse(_GENERIC_OVERLOAD.sub(rb"\1;", source)).root_node
        return root if mended.has_error else mended
    return root


def parser_for(grammar: str) -> "tree_sitter.Parser":
    """A new one each time, since a parser serves one thread."""
    from tree_sitter import Parser

    return Parser(_load(grammar))


@cache
def _load(grammar: str) -> "tree_sitter.Language":
    import tree_sitter

    if grammar in ("typescript", "tsx"):
        return tree_sitter.Language(getattr(import_module("tree_sitter_typescript"), f"language_{grammar}")())
    return tree_sitter.Language(import_module(f"tree_sitter_{grammar}").language())
