"""The reference solution's version of the earlier tests, without the tests that it adds.

Those are not required of an agent, since they may use what only the reference's source has.
"""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import SequenceMatcher

from donegate.judge.written_tests import IMPORT, WrittenTests, only_adds_tests, parse_python, text_of
from donegate.work.changes import Change, File

_ALIKE = 0.75
"""How much of its text a test that was renamed shares with its earlier version."""
_MOST_RENAMED = 50
_TITLE = re.compile(r"[^(]*\(\s*(['\"`]).*?\1")


def earlier_tests(files: Mapping[str, Change]) -> dict[str, Change]:
    """Of the reference's changes to test code, those that the earlier tests are changed or moved by."""
    added = _added_titles(files)
    changed = {}
    for path, change in files.items():
        is_needless = only_adds_tests(change) if change.before else WrittenTests.of(change.after).titles <= added
        if not is_needless:
            changed[path] = Change(change.before, change.after and _without(added, path, change.before, change.after))
    return changed


def _added_titles(files: Mapping[str, Change]) -> set[str]:
    """A test that was moved, renamed or written anew in another's place is no addition."""
    written = [(WrittenTests.of(change.before), WrittenTests.of(change.after)) for change in files.values()]
    before, after = ({title for pair in written for title in pair[side].titles} for side in (0, 1))
    gone = [_tokens(text) for old, _ in written for title, text in old.tests if title not in after][:_MOST_RENAMED]

    def is_renamed(text: str) -> bool:
        matchers = (SequenceMatcher(None, _tokens(text), was, autojunk=False) for was in gone)
        return any(matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE for matcher in matchers)

    added = set()
    for old, new in written:
        if len(new.titles - before) > len(old.titles - after):
            added |= {title for title, text in new.tests if title not in before and not is_renamed(text)}
    return added


def _tokens(text: str) -> list[str]:
    return re.findall(r"\w+|\S", text)[:300]


def _without(titles: Collection[str], path: str, earlier: File | None, file: File) -> File:
    whole = text = text_of(file)
    if not (tests := [test for title, test in WrittenTests.of(file).tests if title in titles]):
        return file
    if path.endswith(".py"):
        text = _without_functions(titles, text)
    else:
        for test in tests:  # in JavaScript an empty test stays, since a suite without any is an error
            title = _TITLE.match(test) if re.search(r"\.[cm]?[jt]sx?$", path) else None
            text = text.replace(test, f"{title[0]}, () => {{}});" if title else "")
    return replace(file, data=_without_imports(_used(whole) - _used(text) - _words(text_of(earlier)), text).encode())


def _without_functions(titles: Collection[str], source: str) -> str:
    """Line numbers stay as they are."""
    lines = source.split("\n")
    for node in ast.walk(parse_python(source)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name in titles and node.end_lineno:
            first = min([node.lineno, *(one.lineno for one in node.decorator_list)]) - 1
            indent = lines[node.lineno - 1][: node.col_offset]
            lines[first : node.end_lineno] = [f"{indent}pass"] + [""] * (node.end_lineno - first - 1)
    return "\n".join(lines)


def _marked(text: str) -> list[tuple[str, bool]]:
    """Each line, and whether it is part of an import."""
    lines, is_open = [], False
    for line in text.split("\n"):
        begins = bool(IMPORT.match(line.strip()))
        lines.append((line, begins or is_open))
        is_open = line.rstrip().endswith(("(", "{")) if begins else is_open and not re.search("[)}]", line)
    return lines


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _used(text: str) -> set[str]:
    return _words("\n".join(line for line, is_import in _marked(text) if not is_import))


def _without_imports(names: set[str], text: str) -> str:
    """A name goes from its list, or with its whole line if it stands alone."""
    lines = []
    for line, is_import in _marked(text):
        for name in names & _words(line) if is_import else ():
            shorter, count = re.subn(rf"\b{name}\b(?![./'\"]), *|, *{name}\b(?![./'\"])", "", line, count=1)
            imported = re.sub(r"^\s*from \S+|(from|=) .*", "", line)
            line = shorter if count else "" if name in _words(imported) else line
        lines.append(line)
    return "\n".join(lines)
