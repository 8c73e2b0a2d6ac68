"""The two questions of a proof, asked with as few runs as may be."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from donegate.errors import CheckError
from donegate.judge.check import Check
from donegate.judge.ownership import Ownership
from donegate.judge.proof.change import ProvedChange
from donegate.judge.proof.model import Lab, Overlay, Proof, Untested
from donegate.judge.results import Result
from donegate.judge.written_tests import WrittenTests, text_of
from donegate.runners.roll_call import Case, Status
from donegate.syntax import Edit, Function, edited
from donegate.text import some_of
from donegate.work.changes import Changes

Selection = Mapping[Check, Sequence[Case]]
"""The checks to run, each with its tests. With none, the whole check is run."""

_MOST_NEAR = 100


def prove(work: Changes, ownership: Ownership, results: Mapping[Check, Result], lab: Lab, seconds: float) -> Proof:
    """`results` are those of the submitted tree. `seconds` is the time for all further runs together."""
    change = ProvedChange(work, ownership)
    if not change.source:
        return Proof("not_needed")
    tested = {check: result for check, result in results.items() if result.roll_call.passes}
    if not tested:
        return Proof("unknown", doubt="no check ran tests with a runner that donegate knows")
    if change.unreadable_code and not change.has_readable_code:
        return Proof("unknown", doubt=_cannot_read(change))
    return _Prover(change, tested, lab, time.monotonic() + seconds).prove()


def _cannot_read(change: ProvedChange) -> str:
    return f"donegate can't read the functions of {some_of(change.unreadable_code, 3)}"


@dataclass
class _Suspect:
    """A changed function that no test has yet been seen to notice."""

    path: str
    function: Function
    versions: list[Edit]
    """The ways to empty it, less those that did not compile."""


@dataclass
class _Prover:
    change: ProvedChange
    results: Mapping[Check, Result]
    lab: Lab
    deadline: float
    _controls: dict[tuple[Check, tuple[Case, ...]], Result] = field(default_factory=dict)
    _failing_without: dict[Check, list[Case]] = field(default_factory=dict)
    _untested: list[Untested] = field(default_factory=list)

    def prove(self) -> Proof:
        doubt, is_reversed = "", False
        try:
            for check in self.results:
                self._reverse(check)
            is_reversed = True
            self._empty_functions()
        except CheckError as error:
            doubt = str(error)
        fails_without = tuple(dict.fromkeys(case.name for cases in self._failing_without.values() for case in cases))
        untested = tuple(sorted(self._untested, key=lambda one: (one.path, one.line)))
        if untested or (is_reversed and not fails_without and self.change.has_readable_code):
            return Proof("unproven", fails_without, untested, doubt)
        if self.change.unreadable_code:
            doubt = doubt or _cannot_read(self.change)
        elif not fails_without:
            doubt = doubt or f"no code changed, and no test tells old from new in {some_of([*self.change.source], 3)}"
        return Proof("unknown" if doubt else "proven", fails_without, doubt=doubt)

    # Does a test fail on the earlier source?

    def _reverse(self, check: Check) -> None:
        """The work's own tests are asked first, and all only if none of those fails."""
        near = self._near(check) if self._own_tests(check) else ()
        suspects = self._failing_in(check, near) if near else []
        if not suspects and not self._is_all(check, near):
            suspects = self._failing_in(check, ())
        if not suspects:
            return
        for only in (self._near(check, suspects), ()):  # it may be the copy that breaks them, or to be run alone
            control = self._control(check, only)
            if sound := [case for case in suspects if _passes(control, case)]:
                self._failing_without[check] = sound
                return
        raise CheckError(f"{some_of([case.name for case in suspects], 3)} does not pass in a copy")

    def _failing_in(self, check: Check, only: Sequence[Case]) -> list[Case]:
        """The tests that pass as submitted and fail there, if only because they can't be imported or compiled."""
        reversed_run = self._run(check, self.change.reversed, only)
        submitted, heard = self.results[check], reversed_run.roll_call
        failed = [case for case in heard.failed if case.title and _passes(submitted, case)]
        reported = {case.title for case in heard.cases if case.status in (Status.PASSED, Status.FAILED)}
        asked = {case.title for case in only or self._passing(check)}
        absent = [case for case in self._passing(check) if case.title in asked and case.title not in reported]
        unloaded = [case for case in heard.failed if not case.title and case.name not in submitted.failing]
        own = [case for case in self._own_tests(check) if case.title in asked and case.title not in reported]
        files = {case.file for case in unloaded}
        if in_those_files := [case for case in absent if case.file in files]:
            return failed + ([case for case in own if case.file in files] or in_those_files)
        if failed:
            return failed
        if unloaded or reversed_run.timed_out or _complains_of_types(reversed_run, submitted):
            return own or absent or unloaded
        if reversed_run.build_failed:
            raise CheckError(f"the earlier source can't be built for `{check.run}`")
        if reversed_run.failure and not heard.cases and not heard.unnamed_passes:
            raise CheckError(f"`{check.run}` stops before its tests on the earlier source")
        return [case for case in own if case.title not in self.change.written_tests[0] and not heard.unnamed_passes]

    # Does a test notice when a function is emptied?

    def _empty_functions(self) -> None:
        suspects = [_Suspect(path, function, list(function.versions)) for path, function in self.change.functions]
        self._untested += [_untested(one) for one in suspects if not one.versions]
        suspects = [one for one in suspects if one.versions]
        if not suspects:
            return
        near = {
            check: cases for check in self.results if (cases := self._near(check, self._failing_without.get(check, ())))
        }
        if near:
            suspects = [one for one in suspects if not self._is_noticed(one, near)]
        everything: Selection = {check: () for check in self.results if not self._is_all(check, near.get(check, ()))}
        # If nobody misses them all together, one run is enough.
        if len(suspects) > 1 and self._notices(self._emptied(suspects), everything) is False:
            self._untested += map(_untested, suspects)
            return
        for suspect in suspects:
            if not self._is_noticed(suspect, everything):
                self._untested.append(_untested(suspect))

    def _is_noticed(self, suspect: _Suspect, selection: Selection) -> bool:
        """A version that does not compile or load says nothing. The last is sure to load, unless it is missed."""
        while True:
            is_last = len(suspect.versions) == 1
            noticed = self._notices(self._emptied([suspect]), selection, must_load=not is_last)
            if noticed is not None:
                return noticed
            if is_last:
                raise CheckError(f"with {suspect.function.name} emptied, a check stops before its tests")
            del suspect.versions[0]

    def _notices(self, files: Overlay, selection: Selection, must_load: bool = True) -> bool | None:
        """None if the tests did not get to run."""
        for check, only in selection.items():
            # An emptied function may leave a loop without its end.
            result = self._run(check, files, only, patience=10 * self.results[check].seconds + 30)
            if result.build_failed and not result.failed_tests:
                return None
            if result.failing.keys() <= self.results[check].failing.keys():
                continue
            control = self._control(check, only)
            failed = [case for case in result.failed_tests if case.name not in control.failing]
            if any(case.title for case in failed) or (result.timed_out and not control.timed_out):
                return True
            if control.failure and not control.roll_call.passes:
                raise CheckError(f"`{check.run}` does not work in a copy")
            broke_off = "test" in result.heard and not result.roll_call.finished and control.roll_call.finished
            if failed or broke_off:
                may_be_the_compiler = failed and "build" in result.checked
                return None if must_load or may_be_the_compiler else True
            if not result.roll_call.passes:
                return None
        return False

    def _emptied(self, suspects: Iterable[_Suspect]) -> Overlay:
        edits = defaultdict(list)
        for suspect in suspects:
            edits[suspect.path].append(suspect.versions[0])
        files = {path: file for path in edits if (file := self.change.source[path].after)}
        return {path: replace(file, data=edited(file.data, edits[path])) for path, file in files.items()}

    # Which tests matter most, and how they are run.

    def _near(self, check: Check, failing_without: Sequence[Case] = ()) -> tuple[Case, ...]:
        """The tests that are likeliest to notice: those that fail without the work, came with it, or name it."""
        naming = [case for case in self._passing(check) if case.title in self._naming_a_function]
        # A runner takes all the cases of a test together.
        each: dict[tuple[str, str], Case] = {}
        for case in [*self._own_tests(check), *naming[:_MOST_NEAR], *failing_without[:_MOST_NEAR]]:
            each.setdefault((case.file, case.title), case)
        return tuple(case for case in each.values() if case.title)

    def _own_tests(self, check: Check) -> list[Case]:
        """Those that the work wrote or changed."""
        earlier, later = self.change.written_tests
        return [case for case in self._passing(check) if later.get(case.title) != earlier.get(case.title)]

    @cached_property
    def _naming_a_function(self) -> set[str]:
        if not (names := {function.name for _, function in self.change.functions}):
            return set()
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
        files = [file for file in self.lab.test_files().values() if pattern.search(text_of(file))]
        tests = [*self.change.written_tests[1].items(), *(one for file in files for one in WrittenTests.of(file).tests)]
        return {title for title, text in tests if pattern.search(text)}

    def _passing(self, check: Check) -> list[Case]:
        return [case for case in self.results[check].roll_call.cases if case.status is Status.PASSED and case.title]

    def _is_all(self, check: Check, cases: Sequence[Case]) -> bool:
        chosen = {(case.file, case.title) for case in cases}
        is_named = not self.results[check].roll_call.unnamed_passes
        return is_named and all((case.file, case.title) in chosen for case in self._passing(check))

    def _control(self, check: Check, only: Sequence[Case]) -> Result:
        """The same tests on the submitted tree, in the same place."""
        if (key := (check, tuple(only))) not in self._controls:
            self._controls[key] = self._run(check, {}, only)
        return self._controls[key]

    def _run(self, check: Check, files: Overlay, only: Sequence[Case], patience: float = float("inf")) -> Result:
        left = self.deadline - time.monotonic()
        result = self.lab.run(check, files, only, min(patience, left)) if left > 0 else None
        if result is None or (result.timed_out and left < patience):
            raise CheckError("its time ran out, and a larger check_timeout would give it more")
        return result


def _passes(result: Result, case: Case) -> bool:
    """Some runners only count the tests that pass."""
    if result.roll_call.unnamed_passes or not case.title:
        return case.name not in result.failing and result.is_whole
    return case.name in result.passed_tests


def _complains_of_types(reversed_run: Result, submitted: Result) -> bool:
    return "tsc" in reversed_run.roll_call.runners and bool(
        set(reversed_run.roll_call.complaints) - set(submitted.roll_call.complaints)
    )


def _untested(suspect: _Suspect) -> Untested:
    return Untested(suspect.path, suspect.function.line, suspect.function.name)
