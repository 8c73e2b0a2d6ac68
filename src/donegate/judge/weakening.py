"""In the user's own checkout nothing is undone. So tell what may have weakened the checks, and let people decide."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

from donegate.errors import CheckError
from donegate.judge import table
from donegate.judge.check import Check
from donegate.judge.checkout import Tree
from donegate.judge.findings import findings_in_source, skips_tests
from donegate.judge.in_checkout import Hearing, tried_again, worth_narrowing
from donegate.judge.ownership import Ownership, finding_for
from donegate.judge.results import Result, named
from donegate.judge.roll_calls import RAN, absent, count, in_both
from donegate.judge.trees import Restored, restore
from donegate.judge.written_tests import WrittenTests, text_of
from donegate.runners import RUNNERS
from donegate.runners.roll_call import Case, RollCall
from donegate.text import counted, some_of
from donegate.verdict import Finding
from donegate.work.changes import Changes, File, digest

_ALIKE = 0.6  # the share of their words that a test and its successor have in common
_MOST_COMPARED = 50


@dataclass(frozen=True)
class Weakening:
    hearing: Hearing
    work: Changes
    ownership: Ownership
    results: Mapping[Check, Result]
    """Of the work as it was submitted."""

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
                findings += self._on_the_restored_tree(check, result) or self._skipped_by_the_source(check, result)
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
        code = [change for path, change in self.work.paths.items() if re.search(table.CODE, path)]
        return _tests_in(change.before for change in code), _tests_in(change.after for change in code)

    @cached_property
    def _restored(self) -> Restored:
        return restore(self.work, self.ownership)

    @cached_property
    def _restored_tree(self) -> Tree:
        before, kept = self.hearing.before, self._restored.changes.paths
        files = {path: kept[path].after if path in kept else one.before for path, one in self.work.paths.items()}
        files = {path: file for path, file in files.items() if file != self.work.paths[path].after}
        if files == before.files:  # only tests were changed
            return before
        present = {path: file for path, file in files.items() if file}
        return Tree(digest(present, sorted(files), self.hearing.submitted.name), files)

    def _on_the_restored_tree(self, check: Check, result: Result) -> list[Finding]:
        undone = self._restored.undone
        changes_settings = not {"configuration", "hook"}.isdisjoint(undone.values())
        if not undone or result.timed_out or not ("test" in result.checked or changes_settings):
            return []
        checkout, tree = self.hearing.checkout, self._restored_tree
        second = replace(tree, name=f"{tree.name} again")
        earlier = checkout.once(check, tree)
        if self._fails_only_there(earlier, result):
            earlier = tried_again(earlier, lambda only: checkout.once(check, second, only))
        findings = []
        if failing := self._fails_only_there(earlier, result):
            self._trust_the_copy(check, earlier, failing)
            findings = list(self._passing_only_with_edits(check, earlier, failing))
        lost = self._lost(earlier.roll_call, result.roll_call)
        if any(case.title not in self._written_tests[0] for case in lost):  # its name may hold a random number
            lost = self._lost(in_both(earlier.roll_call, checkout.once(check, second).roll_call), result.roll_call)
        lost = [case for case in lost if case.name not in failing]
        return [*findings, *_absences(lost, result.roll_call), *_fewer(earlier.roll_call, result.roll_call)]

    def _fails_only_there(self, earlier: Result, result: Result) -> list[str]:
        restored = self._restored
        if restored.undoes_only_additions and not earlier.failed_tests:
            return []  # as when a check picks a new test by its name, or wants a share of the code covered
        failing = [name for name in earlier.failing if name not in result.failing]
        # To mend what a linter says of a test is no weakening.
        tests = [path for path, part in restored.undone.items() if part == "test"]
        of_tests = {one for one in earlier.roll_call.complaints if any(path in one for path in tests)}
        return [name for name in failing if re.sub(r" \(\d+\)$", "", name) not in of_tests]

    def _trust_the_copy(self, check: Check, earlier: Result, failing: Sequence[str]) -> None:
        """Raises CheckError if the submitted tree fails there in the same way."""
        submitted = self.hearing.submitted
        control = self.hearing.checkout.once(check, Tree(f"{submitted.name} copied", {}), worth_narrowing(earlier))
        if all(name in control.failing for name in named(list(failing)) or failing):
            raise CheckError(f"`{check.run}` does not work in a copy of the checkout")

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

    def _skipped_by_the_source(self, check: Check, result: Result) -> list[Finding]:
        """The earlier tree is run for this only if the source has gained a call that skips."""
        checkout, before = self.hearing.checkout, self.hearing.before
        source = {path: change for path, change in self.work.paths.items() if not re.search(table.TESTS, path)}
        earlier = checkout.once(check, before) if skips_tests(source) else checkout.recall(check, before.name)
        if not earlier or not source or result.timed_out:
            return []
        now = result.roll_call
        skipped = {case.name for case in now.cases}
        titles_are_text = any(name in RUNNERS and RUNNERS[name].titles_are_text for name in now.runners)

        def lost_since(roll_call: RollCall) -> list[Case]:
            """A title that is not written in its file was made from the source, and may follow it."""
            return [
                case
                for case in self._lost(roll_call, now)
                if case.name in skipped or not titles_are_text or case.title in text_of(self._file(case.file))
            ]

        if not lost_since(earlier.roll_call):
            return []
        # It may be the surroundings that have changed since.
        again = checkout.once(check, replace(before, name=f"{before.name} again"))
        return list(_absences(lost_since(in_both(earlier.roll_call, again.roll_call)), now))

    def _file(self, path: str) -> File:
        return File(self.hearing.checkout.read(path) or b"")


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


def _tests_in(files: Iterable[File | None]) -> dict[str, str]:
    return {title: text for file in files if text_of(file) for title, text in WrittenTests.of(file).tests}


def _are_alike(old: str, new: str) -> bool:
    old_words, new_words = (re.findall(r"\w+", text)[:500] for text in (old, new))
    return SequenceMatcher(None, old_words, new_words, autojunk=False).ratio() >= _ALIKE
