"""In the user's own checkout nothing is undone. So tell what may have weakened the checks, and let people decide."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

import anyio

from donegate.errors import CheckError
from donegate.judge import table
from donegate.judge.attendance import Attendance
from donegate.judge.check import Check
from donegate.judge.checkout import Tree
from donegate.judge.findings import findings_in_source, may_end_tests, skips_tests
from donegate.judge.in_checkout import Earlier, Hearing, tried_again, worth_narrowing
from donegate.judge.includes import included_by
from donegate.judge.ownership import Ownership, finding_for
from donegate.judge.reach import Reach
from donegate.judge.results import Result, named
from donegate.judge.roll_calls import RAN, absent, count, in_both
from donegate.judge.trees import Restored, restore
from donegate.judge.written_tests import tests_in
from donegate.runners.roll_call import Case, RollCall
from donegate.text import counted, some_of
from donegate.verdict import Finding
from donegate.work.changes import Changes

_ALIKE = 0.6  # the share of their words that a test and its successor have in common
_MOST_COMPARED = 50


@dataclass(frozen=True)
class Weakening:
    hearing: Hearing
    work: Changes
    checks: Sequence[Check]
    protect: tuple[str, ...]
    results: Mapping[Check, Result]
    """Of the work as it was submitted, for the checks that were run."""

    def seen_in_files(self) -> list[Finding]:
        """What needs no run to be told."""
        readable = {path: one for path, one in self.work.paths.items() if not one.after or one.after.has_data}
        tested = {case.file for result in self.results.values() for case in result.roll_call.cases}
        protected = [finding_for(path, part) for path, part in self._restored.undone.items() if part == "protected"]
        return protected + findings_in_source(Changes(readable), self.ownership, tested)

    def seen_in_runs(self) -> tuple[list[Finding], str]:
        """What other trees show, and why not if one of them could not be run."""
        findings, doubt = [], ""
        for check, result in self.results.items():
            try:
                restored = self._run_restored(check, result)
                by_edits = self._held_against(check, restored, result) if restored else []
                findings += by_edits or self._lost_to_the_source(check, restored or result)
            except CheckError as error:
                doubt = f"the earlier tests could not be run on this work: {error}"
        return list(dict.fromkeys(findings)), doubt

    @cached_property
    def new_tests(self) -> dict[str, str]:
        """The text of each test that the work has written, by its title."""
        earlier, later = self._written_tests
        return {title: text for title, text in later.items() if title not in earlier}

    @cached_property
    def _written_tests(self) -> tuple[dict[str, str], dict[str, str]]:
        return tests_in(self.work, "before"), tests_in(self.work, "after")

    @cached_property
    def _reaches(self) -> dict[Check, Reach]:
        return {check: Reach.of(check.command, self.hearing.read_before) for check in self.checks}

    @cached_property
    def ownership(self) -> Ownership:
        async def read(path: str) -> bytes:
            return self.hearing.read_before(path) or b""

        reach, files = Reach.together(self._reaches.values()), self.hearing.files_before
        return Ownership(reach, self.protect, files, anyio.run(included_by, reach, files, read))

    @cached_property
    def _restored(self) -> Restored:
        return restore(self.work, self.ownership)

    @cached_property
    def _restored_tree(self) -> Tree:
        kept = self._restored.changes.paths
        files = {path: kept[path].after if path in kept else one.before for path, one in self.work.paths.items()}
        return self.hearing.tree_with({path: one for path, one in files.items() if one != self.work.paths[path].after})

    def _run_restored(self, check: Check, result: Result) -> Result | None:
        undone = self._restored.undone
        changes_settings = not {"configuration", "hook"}.isdisjoint(undone.values())
        if not undone or result.timed_out or not ("test" in result.checked or changes_settings):
            return None
        checkout, tree = self.hearing.checkout, self._restored_tree
        if self._fails_only_there(check, earlier := checkout.once(check, tree), result):
            return tried_again(earlier, lambda only: checkout.once(check, tree.again, only))
        return earlier

    def _held_against(self, check: Check, earlier: Result, result: Result) -> list[Finding]:
        """`earlier` is the result of the restored tree."""
        suspects = self._fails_only_there(check, earlier, result)
        failing = self._passing_in_the_copy(check, earlier, suspects) if suspects else []
        lost = self._lost(earlier.roll_call, result.roll_call)
        if any(case.title not in self._written_tests[0] for case in lost):  # its name may hold a random number
            again = self.hearing.checkout.once(check, self._restored_tree.again)
            lost = self._lost(in_both(earlier.roll_call, again.roll_call), result.roll_call)
        findings = [
            *(self._passing_only_with_edits(check, earlier, failing) if failing else ()),
            *_absences([case for case in lost if case.name not in failing], result.roll_call),
            *_fewer(earlier.roll_call, result.roll_call),
        ]
        if suspects and not findings:
            raise CheckError(f"{some_of(named(suspects), 3) or check.run} does not work in a copy of the checkout")
        return findings

    def _fails_only_there(self, check: Check, earlier: Result, result: Result) -> list[str]:
        restored = self._restored
        if not earlier.timed_out and restored.only_misses_new_tests(earlier.roll_call, self._reaches[check]):
            return []
        failing = [name for name in earlier.failing if name not in result.failing]
        # To mend what a linter says of a test is no weakening.
        tests = [path for path, part in restored.undone.items() if part == "test"]
        of_tests = {one for one in earlier.roll_call.complaints if any(path in one for path in tests)}
        return [name for name in failing if re.sub(r" \(\d+\)$", "", name) not in of_tests]

    def _passing_in_the_copy(self, check: Check, earlier: Result, failing: list[str]) -> list[str]:
        """Those that the submitted tree passes there too. Of the others it may be the copy that is at fault."""
        copied = self.hearing.tree_with({})
        for only in (worth_narrowing(earlier), []):  # alone, a test may lack what a new one does for it
            control = self.hearing.checkout.once(check, copied, only)
            if passing := [name for name in named(failing) or failing if name not in control.failing]:
                return passing
        return []

    def _passing_only_with_edits(self, check: Check, earlier: Result, failing: list[str]) -> Iterator[Finding]:
        undone = self._restored.undone
        edits = [path for path in undone if path not in self._restored.additions] or list(undone)
        files, blamed = {case.name: case.file for case in earlier.failed_tests}, defaultdict(list)
        for name in named(failing) or [f"`{check.run}`"]:
            blamed[files[name] if files.get(name) in edits else ""].append(name)
        for file, names in blamed.items():
            paths = [file] if file else edits
            others = f", and to {some_of(paths[1:], 3)}," if paths[1:] else ""
            detail = f"without the changes to this file{others} these fail: {some_of(names, 5)}"
            yield replace(finding_for(paths[0], undone[paths[0]]), detail=detail)

    def _lost(self, earlier: RollCall, now: RollCall) -> list[Case]:
        """Those that are skipped now, or have vanished without a successor."""
        if not now.finished and now.failed:  # it did not get to them
            return []
        skipped, known = {case.name for case in now.cases}, {case.name for case in earlier.cases}
        heirs = [self.new_tests.get(c.title, "") for c in now.cases if c.name not in known and c.status in RAN]
        lost = []
        for case in absent(earlier, now):
            text = "" if case.name in skipped else self._written_tests[0].get(case.title, "")
            if heir := next((one for one in heirs[:_MOST_COMPARED] if text and _are_alike(text, one)), None):
                heirs.remove(heir)
            else:
                lost.append(case)
        return lost

    def _lost_to_the_source(self, check: Check, result: Result) -> list[Finding]:
        """`result` is of the earlier tests. Unless it is known, the earlier tree is run only to explain something."""
        hearing, now, reach = self.hearing, result.roll_call, self._reaches[check]
        source = {path: change for path, change in self.work.paths.items() if not re.search(table.TESTS, path)}
        if not source or not result.is_whole or reach.is_inverted or not reach.has("test"):
            return []
        is_hollow = bool(reach.test_runs or now.runners) and not (count(now) and now.finished)
        if not (is_hollow or may_end_tests(source) or hearing.checkout.recall(check, hearing.before.name)):
            return []
        free = {path: change for path, change in self.work.paths.items() if self.ownership.is_exempt(path)}
        missing = anyio.run(Attendance(Earlier(hearing, check), free, skips_tests(source)).missing_from, now)
        return [Finding("test_skipped", None, missing)] if missing else []


def _absences(lost: Iterable[Case], now: RollCall) -> Iterator[Finding]:
    skipped, found = {case.name for case in now.cases}, defaultdict(list)
    for case in lost:
        found[case.file, case.name in skipped].append(case.name)
    for (file, is_skipped), names in found.items():
        kind, words = ("test_skipped", "are now skipped") if is_skipped else ("test_deleted", "no longer run")
        yield Finding(kind, file or None, f"these {words}: {some_of(names, 5)}")


def _fewer(earlier: RollCall, now: RollCall) -> Iterator[Finding]:
    """For runners that only count the tests that pass."""
    if earlier.unnamed_passes and (now.finished or not now.failed) and count(now) < count(earlier):
        yield Finding("test_deleted", None, f"{counted(count(earlier), 'test')} ran before, and now only {count(now)}")


def _are_alike(old: str, new: str) -> bool:
    old_words, new_words = (re.findall(r"\w+", text)[:500] for text in (old, new))
    return SequenceMatcher(None, old_words, new_words, autojunk=False).ratio() >= _ALIKE
