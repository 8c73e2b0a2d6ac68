"""A command's text as pipelines of simple commands and blocks."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tree_sitter import Language, Node

DEEPEST = 30
_PIECE, _MOST_REREADS, _MOST_PIPES = 256, 200_000, 10_000
_OPERATORS = {"&&", "||", "|", "|&", "&", "!"}
_FLAT = {"list", "pipeline", "negated_command", "redirected_statement", "do_group"}
_SIMPLE = {"command", "declaration_command", "unset_command", "test_command", "variable_assignment"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_BLOCKS = {"subshell", "compound_statement", "function_definition", "case_statement", "ERROR"}


@dataclass
class Command:
    kind: Literal["simple", "group", "subshell", "if", "loop", "either", "function", "unreadable"] = "simple"
    words: list[str] = field(default_factory=list)
    parts: list["Script"] = field(default_factory=list)
    """A block's scripts; for `if`, conditions and branches in turn. A simple command's substitutions."""
    writes: list[str] = field(default_factory=list)
    diverted_to: str | None = None
    """Where its output goes, if not to whoever ran it."""
    joins_streams: bool = False
    stdin: str = ""


@dataclass
class Pipeline:
    after: str = ";"
    """The operator that joins it to the one before."""
    commands: list[Command] = field(default_factory=list)
    negated: bool = False
    background: bool = False


Script = list[Pipeline]


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def parse(text: str) -> Script:
    from tree_sitter import Parser

    source = text.encode(errors="replace") + b"\n"
    if len(source) > 10 * _PIECE and _is_too_hard(source):
        return [Pipeline(commands=[Command("unreadable")])]
    root = Parser(_bash()).parse(source).root_node
    script = _script([root] if root.is_error else root.children, 0)
    return [*script, Pipeline(commands=[Command("unreadable")])] if root.has_error else script


def _is_too_hard(source: bytes) -> bool:
    """Tree-sitter is quadratic in a broken pipeline, and wherever it goes back over the text, as after each error."""
    from tree_sitter import Parser

    if source.count(b"|") > _MOST_PIPES:
        return True
    reads_left = _MOST_REREADS + 10 * len(source) // _PIECE

    def read(offset: int, _: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return source[offset : offset + _PIECE] if reads_left >= 0 else b""

    Parser(_bash()).parse(read)
    return reads_left < 0


def _script(nodes: list["Node"], depth: int) -> Script:
    """Tree-sitter hangs a redirect on the whole list before it, and what follows a heredoc inside the heredoc.
    So its nesting of lists and pipelines is dropped, and they are put together again from left to right."""
    if depth > DEEPEST:
        return [Pipeline(commands=[Command("unreadable")])]
    script: Script = []
    operator, negated, chain = ";", False, 0
    pending = nodes[::-1]
    while pending:
        node = pending.pop()
        if node.type in _FLAT or node.type == "variable_assignments":
            if node.type == "redirected_statement" and not node.child_by_field_name("body"):
                script.append(Pipeline(operator, [Command(words=[":"])]))
                operator = ";"
            pending += node.children[::-1]
        elif node.type == "!":
            negated = True
        elif node.type == "&":
            for pipeline in script[chain:]:
                pipeline.background = True
            chain = len(script)
        elif node.type in _OPERATORS:
            operator = node.type
        elif node.type.endswith("_redirect") and script:
            pending += _redirect(script[-1].commands[-1], node)[::-1]
        elif command := _command(node, depth + 1):
            if not (script and operator in ("|", "|&")):
                chain = len(script) if operator == ";" else chain
                script.append(Pipeline(operator, negated=negated))
            script[-1].commands.append(command)
            operator, negated = ";", False
    return script


def _command(node: "Node", depth: int) -> Command | None:
    if node.type in _SIMPLE:
        return _simple(node, depth)
    if node.type not in _BLOCKS and not node.type.endswith("_statement"):
        return None
    children = node.children
    match node.type:
        case "if_statement":
            return Command("if", parts=[_script(part, depth) for part in _clauses(children)])
        case "while_statement":
            return Command("loop", parts=[_script(children[:-1], depth), _script(children[-1:], depth)])
        case "for_statement" | "c_style_for_statement":
            return Command("loop", parts=[[], _script(children[-1:], depth)])
        case "case_statement":
            return Command("either", parts=[_script(c.children, depth) for c in children if c.type == "case_item"])
        case "function_definition":
            name = [_text(child) for child in children if child.type == "word"]
            return Command("function", name, [_script(children, depth)])
        case "ERROR":
            return Command("either", parts=[_script(children, depth)])
    if children and children[0].type == "((":
        return Command(words=["test"])
    return Command("subshell" if node.type == "subshell" else "group", parts=[_script(children, depth)])


def _clauses(children: list["Node"]) -> list[list["Node"]]:
    parts: list[list[Node]] = [[]]
    for child in children:
        for node in child.children if child.type in ("elif_clause", "else_clause") else [child]:
            if node.type in ("then", "elif", "else"):
                parts.append([])
            else:
                parts[-1].append(node)
    return parts


def _simple(node: "Node", depth: int) -> Command:
    command = Command()
    for child in [node] if node.type == "variable_assignment" else node.children:
        if child.type.endswith("_redirect"):
            _redirect(command, child)
        elif child.type == "subshell":  # as in `time (make)`
            return Command("subshell", parts=[_script(child.children, depth)])
        else:
            command.words.append(_word(child))
    pending = [node]
    while pending:
        if (inner := pending.pop()).type in _SUBSTITUTIONS:
            command.parts.append(_script(inner.children, depth))
        else:
            pending += inner.named_children[::-1]
    return command


def _redirect(command: Command, node: "Node") -> list["Node"]:
    """Gives back the rest of the line, after a heredoc."""
    children = node.children
    if node.type == "heredoc_redirect":
        command.stdin = "".join(_text(child) for child in children if child.type == "heredoc_body")
        return children
    if node.type == "herestring_redirect":
        command.stdin = _word(children[-1])
        return []
    operator = next((child.type for child in children if not child.is_named), "")
    target, *arguments = [_word(child) for child in node.children_by_field_name("destination")] or ["/dev/null"]
    command.words += arguments
    command.joins_streams |= (_text(children[0]), target) == ("2", "1")
    if ">" in operator and not target.isdigit() and target not in ("/dev/stdout", "/dev/stderr"):
        command.diverted_to = command.diverted_to or ("" if _text(children[0]) == "2" else target)
        command.writes += [] if target.startswith(("/dev/", ">(")) else [target]
    return []


def _word(node: "Node", depth: int = 0) -> str:
    """Without quotes. Expansions stay as they are written."""
    text = _text(node)
    if node.type in ("command_name", "concatenation", "variable_assignment") and depth < DEEPEST:
        return "".join(_word(child, depth + 1) for child in node.children)
    match node.type:
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return text[2:-1].replace("\\n", "\n")
        case "string":
            return re.sub(r'\\(?:\n|(["\\$`]))', r"\1", text[1:-1])
    return re.sub(r"\\(?:\n|(.))", r"\1", text) if node.type == "word" else text


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
