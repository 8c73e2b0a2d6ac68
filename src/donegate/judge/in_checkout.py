"""The policy of a checkout, for the hook and `donegate check`: nothing is undone, and known failures are excused."""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from donegate.judge.check import Check
from donegate.judge.known import KnownFailures, names_every_failure
from donegate.judge.reach import Reach, words_of
from donegate.judge.running import CheckRun, missing_program, outputs, run_check
from donegate.sandboxes.host_shell import HostShell
from donegate.text import counted
from donegate.verdict import Verdict

_SHOWN_OUTPUT = 2000
_LONGEST_READ = 2**22


@dataclass(frozen=True)
class CheckOutcome:
    check: Check
    passed: bool | None
    """Also where it has only known failures."""
    detail: str
    run: CheckRun | None = None
    failing: tuple[str, ...] = ()
    """Its failing tests, if they are all known by name. Only such a failure can be excused."""


@dataclass(frozen=True)
class Checkout:
    folder: Path
    env: Mapping[str, str]
    timeout: float
    known: KnownFailures
    deleted: Collection[str] = ()
    """By the agent. A check that misses one of these has failed, and is not merely unable to run."""

    def run(self, checks: Sequence[Check], deadline: float = math.inf) -> list[CheckOutcome]:
        """`deadline` is on the monotonic clock."""

        async def run_all() -> list[CheckOutcome]:
            async with HostShell(str(self.folder), {**self.env, "PYTHONDONTWRITEBYTECODE": "1"}).running() as shell:
                return [await self._run(shell, check, deadline) for check in checks]

        return anyio.run(run_all)

    def read(self, path: str) -> bytes | None:
        with suppress(OSError, ValueError):
            if (file := self.folder / path).is_file():
                with file.open("rb") as opened:
                    return opened.read(_LONGEST_READ)
        return None

    async def _run(self, shell: HostShell, check: Check, deadline: float) -> CheckOutcome:
        reach, left = Reach.of(check.command, self.read), deadline - time.monotonic()
        run = await run_check(shell, check, reach, min(self.timeout, left)) if left > 0 else None
        if run is None or (run.done.timed_out and left < self.timeout):
            again = "run `donegate hook install` again to give it more"
            return CheckOutcome(check, None, f"`{check.run}` was cut short by the hook's time-out; {again}.")
        if not run.failure:
            return CheckOutcome(check, True, f"`{check.run}` passed.")

        async def lacked_before(name: str) -> bool:
            return str(Path(check.cwd, name)) not in self.deleted

        called = words_of([check.run, *filter(None, reach.files.values())])
        if missing := await missing_program(run.done, called.__contains__, lacked_before):
            return CheckOutcome(check, None, f"`{check.run}` cannot run: {missing} is not installed.")
        failing, new = tuple(run.failing) if names_every_failure(run) else (), self.known.new_in(run)
        if failing and not new:
            return CheckOutcome(
                check, True, f"`{check.run}` has {counted(len(failing), 'known failure')}.", run, failing
            )
        detail = run.describe(new)
        if self.known.failing.get(KnownFailures.key(check)) and not failing:
            detail += "\nIt did not run to its end or name every failure, so known failures don't excuse it."
        return CheckOutcome(check, False, detail, run, failing)


def verdict_of(outcomes: Sequence[CheckOutcome], due: int) -> Verdict:
    """Of `due` checks, those without an outcome have passed before. One sure failure outweighs any doubt."""
    failed = [outcome for outcome in outcomes if outcome.passed is False]
    reason = "\n".join(outcome.detail for outcome in outcomes if not outcome.passed)
    if not failed:
        return Verdict(None, reason) if reason else Verdict(1, "All checks passed.")
    shown = outputs([outcome.run for outcome in failed if outcome.run], _SHOWN_OUTPUT)
    return Verdict(1 - sum(not outcome.passed for outcome in outcomes) / due, reason, output=shown)
