"""Run a repository's checks where the user works. `donegate check` and the hooks both judge by this."""

import math
import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from donegate.hooks.known import KnownFailures, all_failing
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.tree import without_git_variables
from donegate.judge.mixed import checking_commands
from donegate.judge.tampering import words_of
from donegate.runners.summaries import read_summary
from donegate.sandboxes.host_shell import HostShell
from donegate.tasks.check import Check, Failure, not_installed, outputs
from donegate.text import counted
from donegate.trajectory.project import Project
from donegate.verdict import Verdict

_SHOWN_OUTPUT = 2000
_LOST_FILE = re.compile(r"(?:\./)?([\w./-]{1,200}): No such file")


@dataclass(frozen=True)
class Checked:
    check: Check
    passed: bool | None
    """Also where it has only known failures."""
    detail: str
    failure: Failure | None = None
    failing: tuple[str, ...] = ()
    """Its failing tests, if they are all known by name. Only such a failure can be excused."""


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
                    files[str(path)] = (self.folder / path).read_text("utf-8-sig", "replace")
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
        lost = _LOST_FILE.search(done.output[-300:])
        missing = lost[1] if lost and done.exit_code == 127 else not_installed(done)
        if missing and missing in self.words and str(Path(check.cwd, missing)) not in self.deleted:
            return Checked(check, None, f"`{check.run}` cannot run: {missing} is not installed.")
        failing = all_failing(failure, self._words_of(check.run), self.folder, self.project)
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


def verdict_of(results: Sequence[Checked], due: int) -> Verdict:
    """Of `due` checks, those without a result have passed before. One sure failure outweighs any doubt."""
    failed = [result for result in results if result.passed is False]
    reason = "\n".join(result.detail for result in results if not result.passed)
    if not failed:
        return Verdict(None, reason) if reason else Verdict(1, "All checks passed.")
    shown = outputs([result.failure for result in failed if result.failure], _SHOWN_OUTPUT)
    return Verdict(1 - sum(not result.passed for result in results) / due, reason, output=shown)
