"""Reads Python, JavaScript, TypeScript, Go and Rust: what a change means, and how to empty the functions it touches."""

from donegate.syntax.changes import Function, changed_functions, is_readable, meaning, means_the_same
from donegate.syntax.grammars import grammar_of, parser_for
from donegate.syntax.inline_tests import with_tests_of
from donegate.syntax.language import Edit, edited, inside

__all__ = [
    "Edit",
    "Function",
    "changed_functions",
    "edited",
    "grammar_of",
    "inside",
    "is_readable",
    "meaning",
    "means_the_same",
    "parser_for",
    "with_tests_of",
]
