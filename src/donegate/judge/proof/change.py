"""The work as a proof sees it: the source that changed, the tests that came with it, and the reversed tree."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from donegate.judge import table
from donegate.judge.ownership import Ownership
from donegate.judge.proof.model import Overlay
from donegate.judge.written_tests import tests_in
from donegate.syntax import Function, changed_functions, is_readable, means_the_same, with_tests_of
from donegate.trajectory.aside import is_aside
from donegate.work.changes import Change, Changes, File

_CODE = re.compile(rf"{table.CODE}|\.(h|hpp|cs|swift|scala|exs?|lua|pl|dart|zig|hs|ml|vue|svelte|pyx)$")
_PROSE = re.compile(r"(^|/)(LICEN[CS]E|COPYING|AUTHORS|NOTICE|CODEOWNERS)[^/]*$|\.(mdx|png|jpe?g|gif)$")


@dataclass(frozen=True)
class ProvedChange:
    work: Changes
    ownership: Ownership

    @cached_property
    def source(self) -> dict[str, Change]:
        """Without what changed only in its comments, its layout or the tests inside it."""
        return {path: change for path, change in self._beside_tests.items() if not _means_the_same(path, change)}

    @cached_property
    def reversed(self) -> Overlay:
        """The earlier source, with the work's tests."""
        files = {}
        for path, change in self.source.items():
            before = change.before
            if before and before.has_data and _is_readable(path, change):
                before = replace(before, data=with_tests_of(path, before.data, _data(change.after)))
            files[path] = before
        return files

    @cached_property
    def functions(self) -> list[tuple[str, Function]]:
        """Each that is new or changed, with its file."""
        readable = {path: one for path, one in self.source.items() if one.after and _is_readable(path, one)}
        return [
            (path, function)
            for path, change in readable.items()
            for function in changed_functions(path, _data(change.before), _data(change.after))
        ]

    @property
    def unreadable_code(self) -> list[str]:
        """In a language that we don't know, or that does not parse."""
        return [path for path, change in self.source.items() if _CODE.search(path) and not _is_readable(path, change)]

    @property
    def has_readable_code(self) -> bool:
        return any(_is_readable(path, change) for path, change in self.source.items())

    @cached_property
    def written_tests(self) -> tuple[dict[str, str], dict[str, str]]:
        """The text of each test in the changed files by its title, before and after."""
        return tests_in(self.work, "before"), tests_in(self.work, "after")

    @cached_property
    def _beside_tests(self) -> dict[str, Change]:
        parts, settings = self.ownership.parts(self.work), table.configuration_of().pattern

        def is_source(path: str, change: Change) -> bool:
            if change.is_folder_only or is_aside(path, False) or _PROSE.search(path) or re.search(settings, path):
                return False
            if path in parts:
                return parts[path] == "protected" and not re.search(table.TESTS, path)
            if _CODE.search(path):  # the judge has found that it is no test, unless it was told not to look
                return not (self.ownership.is_exempt(path) and re.search(table.TESTS, path))
            return not re.search(f"{table.TESTS}|{table.EXPECTED_OUTPUT}", path)

        return {path: change for path, change in self.work.paths.items() if is_source(path, change)}


def _data(file: File | None) -> bytes:
    return file.data if file else b""


def _is_readable(path: str, change: Change) -> bool:
    """The earlier version need not parse, since to mend that may be the change."""
    files = [file for file in (change.before, change.after) if file]
    return all(file.has_data and not file.is_link for file in files) and is_readable(path, files[-1].data)


def _means_the_same(path: str, change: Change) -> bool:
    return _is_readable(path, change) and means_the_same(path, _data(change.before), _data(change.after))
