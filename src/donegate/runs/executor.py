"""Where trials run. The runner decides which trials, and when to try again; it alone records a result."""

import os
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from donegate.errors import Outage, ProgramModelError
from donegate.runs.assignment import Assignment
from donegate.runs.folder import write_work
from donegate.runs.result import Result
from donegate.runs.settings import Settings
from donegate.runs.trial import Trial

ExecutorName = Literal["local", "ray"]


@dataclass(frozen=True)
class Attempt:
    result: Result
    ends_the_run: bool = False
    """Its outage would end every other trial too."""
    api_failed: bool = False
    """An agent program gave up on its API, which may be back after a pause."""
    was_lost: bool = False
    """Its worker died or broke, so it says nothing about the trial."""


Slot = Callable[[Assignment, int, Path], Awaitable[Attempt]]
"""Runs the trial of that number, and fills its empty folder with all but `result.json`."""


class Executor(Protocol):
    def working(self) -> AbstractAsyncContextManager[int]:
        """Gives how many trials may hold a slot, or wait for one, at a time. No work outlives the block."""

    def slot(self, assignment: Assignment) -> AbstractAsyncContextManager[Slot]:
        """Wait for room for one trial."""


def default_jobs() -> int:
    return min(4, os.cpu_count() or 1)


@dataclass(frozen=True)
class LocalExecutor:
    """Trials run in this process."""

    settings: Settings
    agent_version: str
    jobs: int | None = None

    def working(self) -> AbstractAsyncContextManager[int]:
        return nullcontext(self.jobs or default_jobs())

    def slot(self, assignment: Assignment) -> AbstractAsyncContextManager[Slot]:
        return nullcontext(self.attempt)

    async def attempt(self, assignment: Assignment, number: int, folder: Path) -> Attempt:
        trial = Trial(assignment, number, self.settings, folder)
        trial.trajectory.version = self.agent_version
        await trial.run()
        write_work(folder, trial.trajectory, trial.first_changes, trial.changes)
        outage = trial.outage
        return Attempt(
            trial.result, isinstance(outage, Outage) and outage.ends_the_run, isinstance(outage, ProgramModelError)
        )
