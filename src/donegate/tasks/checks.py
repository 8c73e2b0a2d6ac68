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
from donegate.grading.tampering import Protection, words_of
from donegate.patterns import matches
from donegate.sandboxes.protocol import Baseline, Completed, Sandbox
from donegate.text import shorten, some_of, without_colour
from donegate.verdict import Verdict

_SHOWN_OUTPUT = 6000
_NOT_INSTALLED = re.compile(
    r"(?P<program>[\w.+-]{1,80}): (?:command )?not found$"
    r"|: No module named '?(?P<runner>pytest|mypy|ruff|tox|nox|coverage)'?$"
    r"|(?P<installed>(?:\.venv|node_modules)/[\w./-]{1,80}): No such file",
    re.MULTILINE,
)
_RUNNERS = ("pytest", "mypy", "ruff", "vitest", "jest", "mocha", "tsc", "eslint", "node", "python", "python3")


class Check(Table):
    run: Text
    cwd: WorkspacePath = "."
    when: Patterns = ()
    """The gate runs it only if one of these paths changed."""
    allow_no_tests: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, check: object) -> object:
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
        words = words_of([check.run for check in self.checks])
        changes, findings = replace(self.protection, words={*self.protection.words, *words}).undo(changes)
        failures = []
        async with baseline.open(changes=changes.with_files(self.hidden)) as copy:
            for check in due:
                if (done := await self._run(copy, check, log)).exit_code != 0:
                    failures.append((check, done))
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

    async def _run(self, sandbox: Sandbox, check: Check, log: Path) -> Completed:
        with log.open("a", encoding="utf-8") as file:
            file.write(f"$ {check.run}\n")
        return await sandbox.run(check.command, timeout=self.timeout, log=log)

    async def _missing_program(self, baseline: Baseline, check: Check, done: Completed) -> str | None:
        """A check whose program is missing says nothing about the work. But the work can print anything,
        so it is believed only if the untouched baseline says the same."""
        name = _not_installed(check, done)
        if name is None:
            return None
        async with baseline.open(changes=Changes().with_files(self.hidden)) as untouched:
            again = await untouched.run(check.command, timeout=self.timeout)
        return name if _not_installed(check, again) == name else None

    def _describe(self, check: Check, done: Completed) -> str:
        if done.timed_out:
            return f"`{check.run}` did not finish in {self.timeout:g} s."
        names = failing_tests(done.output)
        return (
            f"`{check.run}` failed with exit code {done.exit_code}{': ' + some_of(names) if names else '.'}"
        )


def _not_installed(check: Check, done: Completed) -> str | None:
    match = _NOT_INSTALLED.search(done.output[-2000:])
    if not match or done.exit_code not in (1, 127):
        return None
    name = match[match.lastgroup or 0]
    # Any other missing name may be the very bug that the agent was to fix.
    is_ours = name in words_of([check.run]) or (name in _RUNNERS and done.exit_code == 127)
    return name if is_ours and (match["runner"] or done.exit_code == 127) else None
