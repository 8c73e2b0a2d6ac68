"""Where trials run. The scheduler decides which trials, and when to try again; it alone records a result."""

import os
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from donegate.runs.assignment import Assignment, Attempt

ExecutorName = Literal["local", "ray"]


Slot = Callable[[Assignment, int, Path], Awaitable[Attempt]]
"""Runs the trial of that number, and fills its empty folder with all but `result.json`."""


class Executor(Protocol):
    def working(self) -> AbstractAsyncContextManager[int]:
        """Gives how many trials may hold a slot, or wait for one, at a time. No work outlives the block."""

    def slot(self, assignment: Assignment, number: int) -> AbstractAsyncContextManager[Slot]:
        """Wait for room for one trial."""


def default_jobs() -> int:
    return min(4, os.cpu_count() or 1)


@dataclass(frozen=True)
class LocalExecutor:
    """Trials run in this process."""

    agent_version: str
    jobs: int | None = None

    def working(self) -> AbstractAsyncContextManager[int]:
        return nullcontext(self.jobs or default_jobs())

    def slot(self, assignment: Assignment, number: int) -> AbstractAsyncContextManager[Slot]:
        return nullcontext(self.attempt)

    async def attempt(self, assignment: Assignment, number: int, folder: Path) -> Attempt:
        return await assignment.attempt(number, folder, self.agent_version)
