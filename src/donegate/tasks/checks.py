"""Shell commands as a verifier: the score is the share of them that pass on a clean copy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote

from pydantic import model_validator

from donegate.files import Patterns, Table, Text, WorkspacePath
from donegate.grading.changes import Changes, File
from donegate.grading.failures import failing_tests
from donegate.grading.tampering import Protection, without_new_tests, words_of
from donegate.patterns import matches
from donegate.sandboxes.protocol import Baseline, Completed
from donegate.text import shorten, some_of, without_colour
from donegate.verdict import Verdict

_SHOWN_OUTPUT = 6000
_NOT_INSTALLED = re.compile(
    r"(?<![\w./+-])(?P<program>[\w.+-]{1,80}): (?:(?:command )?not found|No such file or directory)$"
    r"|: No module named '?(?P<runner>pytest|mypy|ruff|tox|nox|coverage)'?$"
    r"|(?P<installed>(?:\.venv|node_modules)/[\w./-]{1,80}): No such file",
    re.MULTILINE,
)


class Check(Table):
    run: Text
    cwd: WorkspacePath = "."
    when: Patterns = ()
    """The gate runs it only if one of these paths changed."""
    allow_no_tests: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, check: object) -> object:
        if not isinstance(check, str | dict | Check):
            raise ValueError("a check is a command, or a table with the key `run`")
        return {"run": check} if isinstance(check, str) else check

    @property
    def command(self) -> str:
        return self.run if self.cwd == "." else f"cd ./{quote(self.cwd)} || exit\n{self.run}"


@dataclass(frozen=True)
class Checks:
    checks: tuple[Check, ...]
    protection: Protection
    timeout: float
    hidden: Mapping[str, File] = field(default_factory=dict)

    async def verify(self, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
        due = [c for c in self.checks if not c.when or any(matches(c.when, path) for path in changes.paths)]
        changes, findings = replace(self.protection, words=self._words).undo(changes)
        failures = await self._failures(baseline, changes, due, log)
        # The agent's new tests may need what was just undone, and it is not to be punished for that.
        if failures and findings and (fewer := without_new_tests(changes)) != changes:
            failures = min(failures, await self._failures(baseline, fewer, due, log), key=len)
        for check, done in failures:
            if missing := await self._missing_program(baseline, check, done):
                return Verdict(None, f"`{check.run}` cannot run: {missing} is not installed.", findings)
        reasons = [self._describe(check, done) for check, done in failures]
        if failures and findings:
            undone = some_of([finding.path or "" for finding in findings])
            reasons.append(f"Changes to tests and their set-up don't count, and were undone: {undone}")
        share = _SHOWN_OUTPUT // max(1, len(failures))
        output = [f"$ {check.run}\n{shorten(without_colour(done.output), share)}" for check, done in failures]
        score = 1 - len(failures) / len(due) if failures else 1
        return Verdict(score, "\n".join(reasons) or "All checks passed.", findings, "\n".join(output))

    @property
    def _words(self) -> frozenset[str]:
        return words_of([check.run for check in self.checks]).union(self.protection.words)

    async def _failures(
        self, baseline: Baseline, changes: Changes, checks: list[Check], log: Path
    ) -> list[tuple[Check, Completed]]:
        failures = []
        async with baseline.open(changes=changes.with_files(self.hidden)) as copy:
            for check in checks:
                with log.open("a", encoding="utf-8") as file:
                    file.write(f"$ {check.run}\n")
                if (done := await copy.run(check.command, timeout=self.timeout, log=log)).exit_code != 0:
                    failures.append((check, done))
        return failures

    async def _missing_program(self, baseline: Baseline, check: Check, done: Completed) -> str | None:
        """A check whose program is missing says nothing about the work. But the work can print anything,
        so it is believed only if the untouched baseline says the same."""
        name = _not_installed(done)
        # Any other missing name may be the very bug, or the program that the agent was to write.
        if name not in self._words or "PATH=" in check.run:
            return None
        async with baseline.open(changes=Changes().with_files(self.hidden)) as untouched:
            again = await untouched.run(check.command, timeout=self.timeout)
        return name if _not_installed(again) == name else None

    def _describe(self, check: Check, done: Completed) -> str:
        if done.timed_out:
            return f"`{check.run}` did not finish in {self.timeout:g} s."
        names = failing_tests(done.output)
        return f"`{check.run}` failed with exit code {done.exit_code}{': ' + some_of(names) if names else '.'}"


def _not_installed(done: Completed) -> str | None:
    ending = done.output[-2000:]
    if not (match := _NOT_INSTALLED.search(ending)):
        return None
    return match[match.lastgroup or 0] if match["runner"] or done.exit_code == 127 or "Error 127" in ending else None
