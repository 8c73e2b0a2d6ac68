"""The tests that can be seen in a file's text, in the usual languages."""

import ast
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from donegate.judge import table
from donegate.work.changes import Change, Changes, File

# A test begins with its decorators or attributes.
_TEST = re.compile(
    r"""^(?:[ \t]{0,40}(?:@|\#\[)[^\n]{0,500}\n){0,20}(?P<indent>[ \t]{0,40})(?:
        (?:async\ )?def\ (?P<python>test\w*) | func\ (?P<go>(?:Test|Example|Fuzz)\w+)
      | \#\[(?:\w+::)?test\b[^\n]{0,200}?(?:\n(?:[^\n]{0,200}\n){0,5}?[ \t]{0,40})??(?:pub\ |async\ )*fn\ (?P<rust>\w+)
      | @(?:Parameterized)?Test\b[^;]{0,300}?(?:void|fun)\ (?P<jvm>\w+) | (?:public\ )?function\ (?P<php>test\w+)
      | (?:await\ )?[xf]?(?:it|test)(?:\.\w+){0,3}[( ]\s{0,40}(?P<quote>['"`])(?P<titled>[^\n]{1,300}?)(?P=quote)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_CLOSES = re.compile(r"[]{})]|end\b")
IMPORT = re.compile(r"(from|import|use|require\w*)\b|.*= require\(")
_SUITE = re.compile(r"class \w+(\([\w.]*\))?:|(describe|context|suite)\(.*\{|[]}); ]+")
_COMMENT = re.compile(r"#(?![\[!])|//|$")


@dataclass(frozen=True)
class WrittenTests:
    tests: tuple[tuple[str, str], ...] = ()
    """Each test's title and text."""
    rest: str = ""
    """What belongs to no test, such as imports, helpers and the head of a class."""

    @staticmethod
    def of(file: File | None) -> "WrittenTests":
        text, tests, rest, position = text_of(file), [], [], 0
        while match := _TEST.search(text, position):
            end = _end_of_test(text, match)
            rest.append(text[position : match.start()])
            tests.append((match[match.lastgroup or 0], text[match.start() : end].rstrip()))
            position = end
        return WrittenTests(tuple(tests), "".join([*rest, text[position:]]))

    @property
    def titles(self) -> set[str]:
        return {title for title, _ in self.tests}


def _end_of_test(text: str, start: re.Match[str]) -> int:
    """It goes on through the lines that are indented further, and those that close it."""
    depth, position = len(start["indent"]), text.find("\n", start.end()) + 1 or len(text)
    while position < len(text):
        end = text.find("\n", position) + 1 or len(text)
        line = text[position:end]
        indent = len(line) - len(line.lstrip())
        if line.strip() and (indent < depth or (indent == depth and not _CLOSES.match(line, indent))):
            break
        position = end
    return position


def tests_in(work: Changes, side: Literal["before", "after"]) -> dict[str, str]:
    """The text of each test in the changed files, by its title."""
    files = (getattr(change, side) for path, change in work.paths.items() if re.search(table.CODE, path))
    found: dict[str, str] = {}
    for title, text in (test for file in files for test in WrittenTests.of(file).tests):
        found[title] = found.get(title, "") + text
    return found


def text_of(file: File | None) -> str:
    return file.data.decode("utf-8-sig", "replace").replace("\r\n", "\n") if file else ""


def only_adds(change: Change) -> bool:
    """Whether the earlier tests stand as they did, and no other line was lost but an import that grew."""
    old, new = WrittenTests.of(change.before), WrittenTests.of(change.after)
    if change.before and not change.before.has_data:
        return False
    if change.after is None or change.after.is_link or Counter(old.tests) - Counter(new.tests):
        return False
    imported = set(re.findall(r"\w+", "\n".join(filter(IMPORT.match, _lines(new.rest)))))
    lost = _lines(old.rest) - _lines(new.rest)
    return all(IMPORT.match(line) and imported.issuperset(re.findall(r"\w+", line)) for line in lost)


def only_adds_tests(change: Change) -> bool:
    """Whether nothing came but whole tests, their suites and imports, so that the earlier tests mean what they did."""
    old, new = WrittenTests.of(change.before), WrittenTests.of(change.after)
    gained = _lines(new.rest) - _lines(old.rest)
    return (
        bool(old.tests) and only_adds(change) and all(IMPORT.match(line) or _SUITE.fullmatch(line) for line in gained)
    )


def _lines(text: str) -> Counter[str]:
    return Counter(line for line in map(str.strip, text.splitlines()) if not _COMMENT.match(line))


def holds_only_tests(path: str, file: File | None) -> bool:
    """Whether a file is a test whatever its name: it has tests, and nothing that other code could use."""
    written = WrittenTests.of(file)
    if not written.tests:
        return False
    if path.endswith(".py"):
        return _defines_only_tests(text_of(file))
    if re.search(r"\.[cm]?[jt]sx?$", path):
        return not re.search(r"\bexports?\b", written.rest)
    return path.endswith((".java", ".kt"))


def _defines_only_tests(source: str) -> bool:
    """A function of the product may well be named `test_connection`, so there must be an assertion too."""
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    defined, lines = [node for node in parse_python(source).body if isinstance(node, kinds)], source.split("\n")
    heads = (
        "\n".join(lines[min(one.lineno for one in [node, *node.decorator_list]) - 1 : node.lineno]) for node in defined
    )
    belongs = r"(def|class) (test|Test|_)|@(pytest\.|fixture\b)|TestCase\b"
    return "assert" in source and bool(defined) and all(re.search(belongs, head) for head in heads)


def parse_python(source: str) -> ast.Module:
    """What does not parse is empty."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])
