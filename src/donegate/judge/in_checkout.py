"""The policy of a checkout: nothing is undone, and each failure is found to be new, old or flaky."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import anyio

from donegate.errors import CheckError
from donegate.judge import table
from donegate.judge.attendance import Attendance
from donegate.judge.check import Check
from donegate.judge.checkout import Checkout, Tree
from donegate.judge.results import TIMED_OUT, UNNAMED, Result, named
from donegate.runners import RUNNERS, Runner
from donegate.runners.roll_call import Case, RollCall
from donegate.text import some_of
from donegate.work.changes import File, digest

Age = Literal["new", "old", "unknown"]
Ages = Mapping[str, Age]
"""Failures by their names."""

SLOW = 1
"""Seconds. Of a quicker check it is never worth running only a part."""
_LATEST, _TOO_SLOW = "latest", "too slow"  # kept beside the results of trees
_DAY = 24 * 3600


@dataclass(frozen=True)
class Outcome:
    check: Check
    result: Result | None = None
    """None for "couldn't tell"."""
    ages: Ages = field(default_factory=dict)
    doubt: str = ""
    """Why there is no result, or why the age of its failures is in doubt."""
    is_partial: bool = False
    """Only what failed last time was run."""


@dataclass(frozen=True)
class Hearing:
    """The judging of the work that led from `before` to `submitted`."""

    checkout: Checkout
    before: Tree
    submitted: Tree

    def hear(self, check: Check, due: Ages, *, reuse: bool = True) -> Outcome:
        """`due` are the failures that earlier stops have left. One that was new stays new."""
        checkout = self.checkout
        if reuse and (known := checkout.recall(check, self.submitted.name)) and not known.failure:
            return Outcome(check, known)
        if not due and checkout.recall(check, _TOO_SLOW, _DAY):
            return self._too_slow(check)

        def run(only: Sequence[Case] = ()) -> Result:
            return self._with_hidden_failures(check, checkout.run(check, self.submitted, only))

        try:
            result = run()
            if result.missing and self._lacked_before(check, result.missing):
                return Outcome(check, doubt=f"`{check.run}` cannot run: {result.missing} is not installed")
            earlier = checkout.recall(check, self.before.name) or Result()
            if result.failing.keys() - due.keys() - earlier.failing.keys():
                result = tried_again(result, run)
        except CheckError as error:
            return Outcome(check, doubt=f"`{check.run}` could not be finished: {error}")
        for name in (self.submitted.name, _LATEST):
            checkout.keep(check, name, result)
        return self._dated(check, result, due)

    def hear_what_failed(self, check: Check, due: Ages) -> Outcome | None:
        """Only the tests that are due. None unless that is quicker, and one of them fails again."""
        latest = self.checkout.recall(check, _LATEST, _DAY)
        if not latest or not (tests := [case for case in worth_narrowing(latest) if case.name in due]):
            return None
        try:
            result = self.checkout.run(check, self.submitted, tests)
        except CheckError:
            return None
        ages = {case.name: due[case.name] for case in result.failed_tests if case.name in due}
        return Outcome(check, result, ages, is_partial=True) if ages else None

    def seconds(self, check: Check) -> float:
        """What it took last time."""
        return latest.seconds if (latest := self.checkout.recall(check, _LATEST, _DAY)) else SLOW

    @cached_property
    def files_before(self) -> frozenset[str]:
        differing = {path: file for path, file in (self.before.files or {}).items() if not path.startswith("../")}
        return self.checkout.files().difference(differing).union(path for path, file in differing.items() if file)

    def tree_with(self, files: Mapping[str, File | None]) -> Tree:
        """The submitted tree with these files laid over it, in a copy."""
        if files and files == self.before.files:
            return self.before
        present = {path: file for path, file in files.items() if file}
        return Tree(digest(present, sorted(files), self.submitted.name), files)

    def test_files(self, paths: frozenset[str] | None = None) -> dict[str, File]:
        """These files before the work, or else all that are tests by their names."""
        tests = (path for path in self.files_before if re.search(table.TESTS, path) and re.search(table.CODE, path))
        return {path: File(data) for path in paths or tests if (data := self.read_before(path)) is not None}

    def read_before(self, path: str) -> bytes | None:
        if path not in (differing := self.before.files or {}):
            return self.checkout.read(path)
        return file.data if (file := differing[path]) else None

    def _dated(self, check: Check, result: Result, due: Ages) -> Outcome:
        ages: dict[str, Age] = {name: "new" for name in result.failing if due.get(name) == "new"}
        if not (others := [name for name in result.failing if name not in ages]):
            return Outcome(check, result, ages)
        try:
            earlier = result if self.before.name == self.submitted.name else self.checkout.once(check, self.before)
            if earlier.missing and not result.missing:
                raise CheckError(f"{earlier.missing} is not installed there")
        except CheckError as error:
            ages |= {name: due.get(name, "unknown") for name in others}
            return Outcome(check, result, ages, f"the tree before the work could not be run: {error}")
        if result.timed_out and earlier.timed_out and TIMED_OUT not in ages:
            # Each got only so far, and a test counts only if both got to it.
            ages |= dict.fromkeys(earlier.passed_tests.intersection(others), "new")
            if not ages:
                self.checkout.keep(check, _TOO_SLOW, result)
                return self._too_slow(check)
            return Outcome(check, result, ages)
        old = {*earlier.failing, *self._hidden_before(check, earlier, result)}
        if named(list(earlier.failing)) and old.isdisjoint(named(list(result.failing))):
            old.discard(UNNAMED)  # it broke off before too, but for another reason
        ages |= {name: "old" if name in old else "new" for name in others}
        may_be_the_copy = earlier.lacked and "old" in ages.values()
        doubt = f"the tree before the work was run without {some_of(earlier.lacked, 3)}" if may_be_the_copy else ""
        return Outcome(check, result, ages, doubt)

    def _hidden_before(self, check: Check, earlier: Result, result: Result) -> list[str]:
        """The failures that were there before, behind one at which the earlier run stopped."""
        reported = {case.name for case in earlier.roll_call.cases}
        unreached = [case for case in result.failed_tests if case.title and case.name not in reported]
        if earlier.is_whole or earlier.timed_out or not unreached:
            return []
        try:
            return [case.name for case in self.checkout.once(check, self.before, unreached).failed_tests]
        except CheckError:
            return []

    def _with_hidden_failures(self, check: Check, result: Result) -> Result:
        """A script may mean to pass although tests fail. Or the source has set its exit code."""
        if result.failure or not result.roll_call.failed:
            return result
        attendance = Attendance(Earlier(self, check), {}, source_skips=False)
        is_meant = not anyio.run(attendance.unexplained_failures, result.roll_call, False)
        return result if is_meant else result.failing_after_all()

    def _lacked_before(self, check: Check, program: str) -> bool:
        """The work can print anything, and may have deleted the very script."""
        return self.before.name == self.submitted.name or self.checkout.run(check, self.before).missing == program

    def _too_slow(self, check: Check) -> Outcome:
        limit = f"check_timeout ({self.checkout.timeout:g} s)"
        return Outcome(check, doubt=f"`{check.run}` takes longer than {limit}, and did so before this work")


@dataclass(frozen=True)
class Earlier:
    """What `Attendance` may ask about one check before the work."""

    hearing: Hearing
    check: Check

    async def roll_call(self) -> RollCall | None:
        return await self._roll_call_of(self.hearing.before)

    async def second_roll_call(self) -> RollCall | None:
        return await self._roll_call_of(self.hearing.before.again)

    async def reference_run(self) -> None:
        return None

    async def files(self) -> frozenset[str]:
        return self.hearing.files_before

    async def test_files(self, paths: frozenset[str] | None) -> dict[str, File]:
        return self.hearing.test_files(paths)

    async def _roll_call_of(self, tree: Tree) -> RollCall | None:
        result = await anyio.to_thread.run_sync(self.hearing.checkout.once, self.check, tree)
        goes_by_exit_code = not result.failure and result.roll_call.failed
        return None if goes_by_exit_code else result.roll_call


def forget_slowness(checkout: Checkout, check: Check) -> None:
    checkout.keep(check, _TOO_SLOW, None)


def tried_again(result: Result, run: Callable[[Sequence[Case]], Result]) -> Result:
    """With its flaky tests told apart. `run` runs the same tree again: the given tests, or with none all."""
    only_complains = result.is_whole and not result.failed_tests
    if result.timed_out or only_complains:
        return result
    try:
        # To pass alone proves nothing, since another test may be what breaks it.
        if (tests := worth_narrowing(result)) and run(tests).failing.keys() >= {case.name for case in tests}:
            return result
        return result.with_second_try(run(()))
    except CheckError:
        return result


def worth_narrowing(result: Result) -> list[Case]:
    """Its failed tests, if running them alone would save time."""
    runners = [RUNNERS[name] for name in result.roll_call.runners if name in RUNNERS]
    can_be = any(type(runner).narrow is not Runner.narrow for runner in runners)
    return result.failed_tests if can_be and result.seconds > SLOW else []
