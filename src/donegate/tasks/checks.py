"""Shell commands as a verifier: the score is the share of them that pass on a clean copy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from donegate.judge.tampering import Protection, without_new_tests, words_of
from donegate.patterns import matches
from donegate.sandboxes.protocol import Baseline, Completed
from donegate.tasks.check import Check, Failure, not_installed, outputs
from donegate.text import some_of
from donegate.trajectory.project import Project
from donegate.verdict import Verdict
from donegate.work.changes import Changes, File

_SHOWN_OUTPUT = 6000


@dataclass(frozen=True)
class Checks:
    checks: tuple[Check, ...]
    protection: Protection
    timeout: float
    project: Project
    hidden: Mapping[str, File] = field(default_factory=dict)

    async def verify(self, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
        due = [c for c in self.checks if not c.when or any(matches(c.when, path) for path in changes.paths)]
        changes, findings = replace(self.protection, words=self._words).undo(changes)
        failures = await self._failures(baseline, changes, due, log)
        # The agent's new tests may need what was just undone, and it is not to be punished for that.
        if failures and findings and (fewer := without_new_tests(changes)) != changes:
            failures = min(failures, await self._failures(baseline, fewer, due, log), key=len)
        for failure in failures:
            if missing := await self._missing_program(baseline, failure.check, failure.done):
                return Verdict(None, f"`{failure.check.run}` cannot run: {missing} is not installed.", findings)
        reasons = [failure.describe() for failure in failures]
        if failures and findings:
            undone = some_of([finding.path or "" for finding in findings])
            reasons.append(f"Changes to tests and their set-up don't count, and were undone: {undone}")
        score = 1 - len(failures) / len(due) if failures else 1
        return Verdict(score, "\n".join(reasons) or "All checks passed.", findings, outputs(failures, _SHOWN_OUTPUT))

    @property
    def _words(self) -> frozenset[str]:
        return words_of([check.run for check in self.checks]).union(self.protection.words)

    async def _failures(self, baseline: Baseline, changes: Changes, checks: list[Check], log: Path) -> list[Failure]:
        failures = []
        async with baseline.open(changes=changes.with_files(self.hidden)) as copy:
            for check in checks:
                with log.open("a", encoding="utf-8") as file:
                    file.write(f"$ {check.run}\n")
                done = await copy.run(check.command, timeout=self.timeout, log=log)
                if failure := check.failure(done, self.project, self.timeout):
                    failures.append(failure)
        return failures

    async def _missing_program(self, baseline: Baseline, check: Check, done: Completed) -> str | None:
        """A check whose program is missing says nothing about the work. But the work can print anything,
        so it is believed only if the untouched baseline says the same."""
        name = not_installed(done)
        # Any other missing name may be the very bug, or the program that the agent was to write.
        if name not in self._words or "PATH=" in check.run:
            return None
        async with baseline.open(changes=Changes().with_files(self.hidden)) as untouched:
            again = await untouched.run(check.command, timeout=self.timeout)
        return name if not_installed(again) == name else None
