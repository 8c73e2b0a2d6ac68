"""Run a repository's checks where the user works. `donegate check` and the hooks both judge by this."""

import math
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

import anyio

from donegate.grading.mixed import checking_commands
from donegate.grading.summaries import plain, read_closings, read_summary
from donegate.grading.tampering import words_of
from donegate.hooks.settings import KnownFailures, ProjectSettings
from donegate.hooks.tree import without_git_variables
from donegate.sandboxes.host_shell import HostShell
from donegate.tasks.check import Check, Failure, not_installed, outputs
from donegate.text import counted
from donegate.trajectory.model import Action
from donegate.trajectory.project import Project
from donegate.trajectory.shell.walk import Walk
from donegate.verdict import Verdict

_SHOWN_OUTPUT = 2000
_STOPS_EARLY = frozenset(("-f", "--failfast", "-failfast", "--fail-fast", "--bail", "--stop-on-failure"))


@dataclass(frozen=True)
class Checked:
    check: Check
    passed: bool | None
    """Also where it has only known failures."""
    detail: str
    failure: Failure | None = None
    failing: tuple[str, ...] = ()
    """Its failing tests, if it ran to its end and named them all. Only such a failure can be excused."""


@dataclass(frozen=True)
class Checkout:
    folder: Path
    settings: ProjectSettings
    known: KnownFailures
    deleted: Collection[str] = ()
    """By the agent. A check that misses one of these has failed, and is not merely unable to run."""

    def run(self, checks: Sequence[Check], deadline: float = math.inf) -> list[Checked]:
        """`deadline` is on the monotonic clock."""

        async def run_all() -> list[Checked]:
            env = without_git_variables() | {"PYTHONDONTWRITEBYTECODE": "1"}
            async with HostShell(str(self.folder), env).running() as shell:
                return [await self._run(shell, check, deadline) for check in checks]

        return anyio.run(run_all)

    @property
    def project(self) -> Project:
        files = {}
        for folder in {".", *(check.cwd for check in self.settings.gate)}:
            for path in (Path(folder, name) for name in ("package.json", "Makefile", "makefile", "GNUmakefile")):
                with suppress(OSError):
                    files[str(path)] = (self.folder / path).read_text(errors="replace")
        return Project(files, tuple(check.run for check in self.settings.gate))

    @property
    def words(self) -> frozenset[str]:
        return self._words_of(*self.project.commands)

    def _words_of(self, *commands: str) -> frozenset[str]:
        """Also those of the package scripts and make rules that they may lead to."""
        words = words_of(commands)
        for path, text in self.project.files.items():
            if path.endswith("akefile") or not words.isdisjoint(("npm", "pnpm", "yarn", "bun")):
                words |= words_of(checking_commands(Path(path).name, text, words))
        return words

    async def _run(self, shell: HostShell, check: Check, deadline: float) -> Checked:
        limit, left = self.settings.check_timeout, deadline - time.monotonic()
        done = await shell.run(check.command, timeout=min(limit, left)) if left > 0 else None
        if done is None or (done.timed_out and left < limit):
            again = "run `donegate hook install` again to give it more"
            return Checked(check, None, f"`{check.run}` was cut short by the hook's time-out; {again}.")
        if not (failure := check.failure(done, self.project, limit)):
            return Checked(check, True, f"`{check.run}` passed.")
        lost = (
            re.search(r"(?:\./)?([\w./-]{1,200}): No such file", done.output[-300:]) if done.exit_code == 127 else None
        )
        missing = lost[1] if lost else not_installed(done)
        if missing in self.words and missing not in self.deleted:
            return Checked(check, None, f"`{check.run}` cannot run: {missing} is not installed.")
        failing = self._all_failing(failure)
        known = self.known.failing.get(KnownFailures.key(check), [])
        if failing and set(failing) <= set(known):
            return Checked(
                check, True, f"`{check.run}` has {counted(len(failing), 'known failure')}.", failure, failing
            )
        new = [name for name in read_summary(done.output).failing if name not in known]
        detail = failure.describe(new)
        if known and not failing:
            detail += "\nIt did not run to its end or name every failure, so known failures don't excuse it."
        return Checked(check, False, detail, failure, failing)

    def _all_failing(self, failure: Failure) -> tuple[str, ...]:
        done, summary = failure.done, read_summary(failure.done.output)
        if done.exit_code is None or done.exit_code >= 124 or not summary.finished:
            return ()
        if not _STOPS_EARLY.isdisjoint(self._words_of(failure.check.run)):  # not every runner says that it did
            return ()
        # In `a && b`, a known failure of a keeps b from running at all.
        steps = list(dropwhile(lambda step: not step.checks, self._steps(failure.check.command)))
        if sum(len(step.checks) or 1 for step in steps) > max(1, len(read_closings(plain(done.output)))):
            return ()
        return tuple(summary.failing) if summary.failures == len(summary.failing) else ()

    def _steps(self, command: str, depth: int = 0) -> Iterator[Action]:
        """The checks and scripts that a command runs, through package scripts, make rules and shell scripts."""
        for run in Walk(command, ".", None, self.project.files).runs:
            texts = (_shell_script(self.folder / word) for word in run.action.words[:2] if depth < 3)
            if script := next(filter(None, texts), None):
                yield from self._steps(script, depth + 1)
            elif not run.parts and (run.action.checks or run.action.opaque):
                yield run.action


def _shell_script(path: Path) -> str | None:
    with suppress(OSError, ValueError), path.open("rb") as file:
        text = file.read(100_000).decode()
        return text if path.suffix == ".sh" or re.match(r"#!.*\b(ba|z)?sh\b", text) else None
    return None


def verdict_of(results: Sequence[Checked], due: int) -> Verdict:
    """Of `due` checks, those without a result have passed before. One sure failure outweighs any doubt."""
    failed = [result for result in results if result.passed is False]
    reason = "\n".join(result.detail for result in results if not result.passed)
    if not failed:
        return Verdict(None, reason) if reason else Verdict(1, "All checks passed.")
    shown = outputs([result.failure for result in failed if result.failure], _SHOWN_OUTPUT)
    return Verdict(1 - sum(not result.passed for result in results) / due, reason, output=shown)
