"""Find out whether a fault makes a sound task."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

import anyio

from donegate.authoring.faults import Fault
from donegate.errors import InputError, SetupError
from donegate.judge.check import Check
from donegate.judge.reach import Reach
from donegate.judge.running import CheckRun, outputs, run_check
from donegate.sandboxes.protocol import Backend, Baseline
from donegate.tasks.model import WorkspaceTask
from donegate.work.changes import Change, Changes

Outcome = Literal["kept", "unnoticed", "hung", "broke_setup", "not_undone"]


@dataclass(frozen=True)
class FaultTrial:
    backend: Backend
    check: Check
    clean: WorkspaceTask
    baseline: Baseline
    passing_output: str
    """Both of the clean project."""
    timeout: float
    setup_timeout: float

    @classmethod
    async def begin(cls, backend: Backend, check: Check, clean: WorkspaceTask) -> Self:
        """The check must pass without a fault, and its time there tells when it hangs."""
        started = time.monotonic()
        baseline = await backend.prepare(clean.recipe)
        ready = time.monotonic()
        if (run := await _run(check, baseline, clean.check_timeout)).failure:
            raise InputError(
                f"the check fails before any fault is put in: {run.describe()}\n{outputs([run], 3000)}\n"
                "It runs on a copy, without the network, ignored files or installed dependencies; see --setup."
            )
        timeout = min(5 + 5 * (time.monotonic() - ready), clean.check_timeout)
        return cls(backend, check, clean, baseline, run.done.output, timeout, 600 + 5 * (ready - started))

    async def judge(self, fault: Fault, task: WorkspaceTask) -> Outcome:
        # Most faults that are dropped are dropped here, without a setup of their own.
        before, after = (one.recipe.files[fault.path] for one in (self.clean, task))
        changes = Changes({fault.path: Change(before, replace(after, modified=time.time()))})
        if dropped := _dropped(await _run(self.check, self.baseline, self.timeout, changes)):
            return dropped
        # The rest is as in a run, where the setup sees the fault and may build it in.
        try:
            with anyio.fail_after(self.setup_timeout):
                baseline = await self.backend.prepare(task.recipe)
        except (SetupError, TimeoutError):
            return "broke_setup"
        dropped = _dropped(await _run(self.check, baseline, self.timeout))
        return dropped or ("kept" if await _solved(task, baseline) else "not_undone")


async def _run(check: Check, baseline: Baseline, timeout: float, changes: Changes | None = None) -> CheckRun:
    async with baseline.open(changes=changes) as copy:
        return await run_check(copy, check, await Reach.in_sandbox(check.command, copy), timeout)


def _dropped(run: CheckRun) -> Outcome | None:
    return "unnoticed" if not run.failure else "hung" if run.done.timed_out else None


async def _solved(task: WorkspaceTask, baseline: Baseline) -> bool:
    assert task.solution and task.verifier
    async with baseline.open() as sandbox:
        await sandbox.run(task.solution, timeout=task.check_timeout)
        changes = await sandbox.changes()
    with TemporaryDirectory(prefix="donegate-") as folder:
        return (await task.verifier.verify(baseline, changes, Path(folder, "log"))).score == 1
