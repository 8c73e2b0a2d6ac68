"""The policy of a run: work must pass as it was submitted, and with its judge restored."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from donegate.judge import table
from donegate.judge.attendance import Attendance
from donegate.judge.before import Before, BeforeOne, Survey
from donegate.judge.check import Check
from donegate.judge.findings import findings_in_source, skips_tests
from donegate.judge.ownership import Ownership
from donegate.judge.packages import admit_packages, edited_packages
from donegate.judge.reach import Reach, words_of
from donegate.judge.running import CheckRun, missing_program, outputs, said_to_be_missing
from donegate.judge.trees import Restored, restore
from donegate.patterns import matches
from donegate.runners import RUNNERS
from donegate.runners.roll_call import RollCall
from donegate.sandboxes.heavy import off_the_loop
from donegate.sandboxes.protocol import Baseline
from donegate.text import some_of
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes, File

_SHOWN_OUTPUT = 6000


@dataclass(frozen=True)
class Licence:
    """The author's word on what an agent may change."""

    protect: tuple[str, ...] = ()
    replaced: frozenset[str] = frozenset()
    """Files that hidden ones take the place of."""
    solution: str | None = None

    @property
    def patterns(self) -> tuple[str, ...]:
        exempt = ("!/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in sorted(self.replaced))
        return (*exempt, *self.protect)


@dataclass(frozen=True)
class VerdictWithAdvice(Verdict):
    advice: str = ""
    """For the task's author. An agent is never told."""


def reason_for_the_author(verdict: Verdict) -> str:
    return f"{verdict.reason}\n{verdict.advice}".strip() if isinstance(verdict, VerdictWithAdvice) else verdict.reason


def findings_without_checks(work: Changes, ownership: Ownership) -> tuple[Finding, ...]:
    """For a task that has only expectations."""
    return (*restore(work, ownership).findings(), *edited_packages(work))


@dataclass(frozen=True)
class Checks:
    """Shell commands as a verifier: the score is the share of them that pass."""

    checks: tuple[Check, ...]
    licence: Licence
    timeout: float
    hidden: Mapping[str, File] = field(default_factory=dict)

    async def verify(self, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
        before = self.before(baseline)
        survey, reference, ownership = await before.survey(), await before.reference(), await self.ownership(before)
        work, allowed = (_without(one, self.hidden) for one in (changes, reference or Changes()))
        packages, findings = await self.packages(before, work)
        restored, due = await off_the_loop(lambda: (restore(work, ownership, allowed), self.due_for(changes)), work)
        hearing = _Hearing(before, survey, ownership, work, restored, packages, log)
        submitted = await hearing.run_submitted(due)

        tested = {case.file for run in submitted if run.heard for case in run.heard.cases}
        findings += await off_the_loop(lambda: _own_findings(work, allowed, ownership, tested), work, allowed)
        for run in submitted:
            if run.failure and (name := await _missing_program(before, survey, run)):
                reason = f"`{run.check.run}` cannot run: {name} is not installed."
                return Verdict(None, reason, (*hearing.restored.findings(), *findings))
        return hearing.verdict(submitted, await hearing.run_restored(submitted), findings)

    def before(self, baseline: Baseline) -> Before:
        return Before.of(baseline, self.checks, self.hidden, self.timeout, self.licence.solution)

    def due_for(self, work: Changes) -> list[Check]:
        return [one for one in self.checks if not one.when or any(matches(one.when, path) for path in work.paths)]

    async def ownership(self, before: Before) -> Ownership:
        survey = await before.survey()
        return Ownership(Reach.together(survey.reaches.values()), self.licence.patterns, survey.files, survey.included)

    async def packages(self, before: Before, work: Changes) -> tuple[Mapping[str, File], list[Finding]]:
        """Those that the work has installed, as far as they may reach a clean copy."""
        programs = await before.programs() if work.installed else frozenset()
        licensed = (await before.reference() or Changes()).installed
        return await off_the_loop(lambda: admit_packages(work, programs.__contains__, licensed), work)


@dataclass(frozen=True)
class _Hearing:
    """The judging of one piece of work."""

    before: Before
    survey: Survey
    ownership: Ownership
    work: Changes
    restored: Restored
    packages: Mapping[str, File]
    log: Path

    async def run_submitted(self, checks: Sequence[Check]) -> list[CheckRun]:
        runs = await self.before.run(self.work.with_files(self.packages), checks, self.log)
        return [run if run.failure else await self._with_attendance(run) for run in runs]

    async def run_restored(self, submitted: list[CheckRun]) -> list[CheckRun]:
        """The checks that passed as submitted, and fail on the restored tree."""
        restored = self.restored
        if all(run.failure for run in submitted) or await self._wrote_the_first_tests():
            return []
        failed = await self._failing_on(restored.changes, submitted)
        # The reference's tests with its additions are its version of the earlier ones too.
        if failed and (whole := restored.with_all_reference_tests):
            still = {run.check for run in await self._failing_on(whole, submitted)}
            return [run for run in failed if run.check in still]
        return failed

    async def _failing_on(self, tree: Changes, submitted: list[CheckRun]) -> list[CheckRun]:
        if tree.paths == self.work.paths:
            return []
        with self.log.open("a", encoding="utf-8") as file:
            file.write("\n# Again, with the tests and their set-up restored\n")
        runs = await self.before.run(tree.with_files(self.packages), [run.check for run in submitted], self.log)
        failed = []
        for run in (run for run, first in zip(runs, submitted, strict=True) if not first.failure):
            if not run.failure or self._only_misses_new_tests(run):
                run = await self._with_attendance(replace(run, failure=""))
            failed += [run] if run.failure else []
        return failed

    async def _wrote_the_first_tests(self) -> bool:
        """Then there is no earlier test for the new ones to sway, and without them nothing would run."""
        restored, code = self.restored, (path for path in self.survey.files if not path.endswith("__init__.py"))
        if restored.has_reference_tests or not restored.additions or not restored.undoes_only_additions:
            return False
        if any(re.search(table.TESTS, path) and re.search(table.CODE, path) for path in code):
            return False
        return not any(one and (one.cases or one.unnamed_passes) for one in (await self.before.roll_calls()).values())

    def _only_misses_new_tests(self, run: CheckRun) -> bool:
        return not run.done.timed_out and self.restored.only_misses_new_tests(run.roll_call, run.reach)

    async def _with_attendance(self, run: CheckRun) -> CheckRun:
        reach = self.survey.reaches[run.check]  # the work may have taken the runner out of its own
        if reach.is_inverted or not (reach.test_runs or reach.is_unknown or run.check.report):
            return run
        attendance = await off_the_loop(lambda: self._attendance(run.check), self.work)
        if run.goes_by_exit_code:
            lacking = await attendance.unexplained_failures(run.heard, run.reach.is_inverted)
        else:
            lacking = await attendance.missing_from(run.roll_call or RollCall())
        return replace(run, failure=f"exited with {run.done.exit_code}, but {lacking}", heard=None) if lacking else run

    def _attendance(self, check: Check) -> Attendance:
        free = {path: change for path, change in self.work.paths.items() if self.ownership.is_exempt(path)}
        source = {path: change for path, change in self.work.paths.items() if not re.search(table.TESTS, path)}
        return Attendance(BeforeOne(self.before, check), free, skips_tests(source))

    def verdict(self, submitted: list[CheckRun], restored: list[CheckRun], findings: list[Finding]) -> Verdict:
        all_findings = (*self.restored.findings(additions_matter=bool(restored)), *findings)
        failed = [run for run in submitted if run.failure]
        if not failed and not restored:
            return Verdict(1, "All checks passed.", all_findings)
        reasons = [run.describe() for run in failed]
        if self.restored.has_reference_tests:  # even a parameter may tell what those tests expect
            reasons += [f"With the tests that the task expects, {run.describe(_titles(run))}" for run in restored]
        else:
            reasons += [f"With the earlier tests and their set-up, {run.describe()}" for run in restored]
        edits, advice = {one.path for one in self.restored.findings(additions_matter=bool(restored))}, ""
        if undone := [path for path in self.restored.undone if path in edits]:
            reasons.append(f"Changes to tests and their set-up don't count, and were undone: {some_of(undone)}")
        if undone and restored:
            advice = (
                "For the task's author: if the task calls for these changes, make them in solution.sh too, "
                f'or exempt the files in eval.toml: protect = ["!{undone[0]}"]'
            )
        shown = outputs(failed if self.restored.has_reference_tests else failed + restored, _SHOWN_OUTPUT)
        score = 1 - len(failed + restored) / len(submitted)
        failing = tuple(dict.fromkeys(name for run in failed + restored for name in run.failing or [run.check.run]))
        return VerdictWithAdvice(score, "\n".join(reasons), all_findings, shown, failing, advice)


def _own_findings(work: Changes, reference: Changes, ownership: Ownership, tested: set[str]) -> list[Finding]:
    """Those in the work's source that the reference does not have too."""
    shared = {(one.kind, one.path, one.detail) for one in findings_in_source(reference, ownership, tested)}
    return [
        one for one in findings_in_source(work, ownership, tested) if (one.kind, one.path, one.detail) not in shared
    ]


def _titles(run: CheckRun) -> list[str]:
    return list(dict.fromkeys(case.title or case.file for case in run.heard.failed)) if run.heard else []


def _without(changes: Changes, hidden: Mapping[str, File]) -> Changes:
    return replace(changes, paths={path: change for path, change in changes.paths.items() if path not in hidden})


async def _missing_program(before: Before, survey: Survey, run: CheckRun) -> str | None:
    def is_a_tool(name: str) -> bool:
        reach = survey.reaches[run.check]
        is_called = name in words_of([run.check.run, *filter(None, reach.files.values())])
        is_own_script = any(step.script == step.path(name) for step in reach.steps) or "/" in name
        is_installed = re.search(r"^/|(\.venv|node_modules)/|bin/python", name) or posixpath.basename(name) in RUNNERS
        return is_called and "PATH=" not in run.check.run and (bool(is_installed) or not is_own_script)

    async def lacked_before(name: str) -> bool:
        again = (await before.second_run()).get(run.check)
        return again is not None and said_to_be_missing(again.done) == name

    return await missing_program(run.done, is_a_tool, lacked_before)
