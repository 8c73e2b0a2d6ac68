"""Run every trial that a run folder still lacks, a few at a time."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import anyio

from donegate import interruptible
from donegate.agents.protocol import Agent
from donegate.errors import InputError
from donegate.runs.assignment import Assignment
from donegate.runs.cluster import on_ray
from donegate.runs.executor import Executor, ExecutorName, LocalExecutor
from donegate.runs.folder import Manifest, Run, new_folder_name
from donegate.runs.plan import plan
from donegate.runs.predictions import write_predictions
from donegate.runs.result import Result
from donegate.runs.settings import Settings
from donegate.stats import SequentialTest
from donegate.tasks import Source, load_tasks
from donegate.tasks.model import Task
from donegate.tasks.part import Part

_FIRST_PAUSE = 5
_MOST_LOSSES = 3


def run(
    tasks: Source | Iterable[Source],
    agent: str | Agent,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    executor: ExecutorName = "local",
    ray_address: str | None = None,
    **options: Any,
) -> Run:
    """`donegate run` from Python. The options are the command's, with underscores: `done_gate=True`."""
    settings, folder = Settings(**options), Path(out or new_folder_name())
    sources = [tasks] if isinstance(tasks, Task | Mapping | str | os.PathLike) else tasks
    loaded = load_tasks(*sources, check_timeout=settings.check_timeout)
    assignments = plan(loaded, agent, settings, folder)
    with Scheduler.open(assignments, settings, folder, jobs, executor, ray_address) as scheduler:
        if _has_a_loop():  # as in a notebook; a thread can have only one
            with ThreadPoolExecutor(1) as thread:
                thread.submit(scheduler.work).result()
        else:
            scheduler.work()
        return scheduler.run


def _has_a_loop() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


@dataclass
class Scheduler:
    run: Run
    settings: Settings
    executor: Executor
    assignments: Sequence[Assignment]
    halted: bool = False
    """An outage, such as a used-up quota, would have ended every other trial too."""
    _under_way: set[tuple[str, int]] = field(default_factory=set)

    @staticmethod
    @contextmanager
    def open(
        assignments: Sequence[Assignment],
        settings: Settings,
        out: Path,
        jobs: int | None,
        executor: ExecutorName = "local",
        ray_address: str | None = None,
        part: Part | None = None,
    ) -> "Iterator[Scheduler]":
        if jobs is not None and jobs < 1:
            raise InputError(f"--jobs must be 1 or more, not {jobs}")
        if executor not in get_args(ExecutorName):
            raise InputError(f"--executor must be {' or '.join(get_args(ExecutorName))}, not {executor!r}")
        if ray_address is not None and executor != "ray":
            raise InputError("--ray-address needs --executor ray")
        manifest = manifest_of(assignments, settings, part)
        with ExitStack() as stack:
            chosen: Executor = LocalExecutor(manifest.agent_version, jobs)
            if executor == "ray":
                chosen = stack.enter_context(on_ray(ray_address, assignments, manifest, jobs))
            run = stack.enter_context(Run.begin(out, manifest))
            yield Scheduler(run, settings, chosen, assignments)
            if rows := [a.name for a in assignments if a.is_row]:
                write_predictions(run, rows)

    def work(self, on_result: Callable[[Result], None] = lambda _: None) -> None:
        try:
            interruptible.run(lambda: self._work(on_result))
        finally:
            # Not sooner: on a full disk, the room would let a trial be saved whose checks had none.
            while self._under_way:
                self.run.discard(*self._under_way.pop())

    async def _work(self, on_result: Callable[[Result], None]) -> None:
        queue = self._lines()

        async def worker() -> None:
            for assignment, numbers in queue:
                for number in numbers:
                    if result := await self.attempt(assignment, number):
                        self.run.save(result)
                        self._under_way.remove((assignment.name, number))
                        on_result(result)
                    if self.halted:
                        return

        async with self.executor.working() as width, anyio.create_task_group() as group:
            for _ in range(min(width, len(self.assignments) * self.run.most_trials)):
                group.start_soon(worker)

    def _lines(self) -> Iterator[tuple[Assignment, Iterable[int]]]:
        """The trials to run, in lines that can go side by side."""
        for assignment in self.assignments:
            if test := self.run.sequential_test:
                yield assignment, self._until_decided(assignment.name, test)
            else:
                due = (n for n in range(1, self.run.most_trials + 1) if self._passed(assignment.name, n) is None)
                yield from ((assignment, [number]) for number in due)

    def _until_decided(self, task: str, test: SequentialTest) -> Iterator[int]:
        """Each trial is run before the next is asked for. After an error the task waits for a resume."""
        passes = trials = 0
        while test.decide(passes, trials) is None:
            trials += 1
            if self._passed(task, trials) is None:
                yield trials
            if (passed := self._passed(task, trials)) is None:
                return
            passes += passed

    def _passed(self, task: str, number: int) -> bool | None:
        result = self.run.result(task, number)
        return result.outcome == "passed" if result and result.outcome != "error" else None

    async def attempt(self, assignment: Assignment, number: int) -> Result | None:
        """None if the run halted before the trial began."""
        result, retries, losses = None, 0, 0
        while True:
            async with self.executor.slot(assignment, number) as slot:
                if self.halted:
                    return result
                self._under_way.add((assignment.name, number))
                attempt = await slot(assignment, number, self.run.fresh_folder(assignment.name, number))
                self.halted |= attempt.ends_the_run
            result, losses = attempt.result, losses + attempt.was_lost
            if attempt.was_lost and losses < _MOST_LOSSES:
                continue
            if self.halted or not attempt.api_failed or retries == self.settings.retries:
                return result
            await anyio.sleep(min(300, _FIRST_PAUSE * 4**retries))
            retries += 1


def manifest_of(assignments: Sequence[Assignment], settings: Settings, part: Part | None = None) -> Manifest:
    return Manifest(
        agent=assignments[0].agent_name,
        scripted=assignments[0].scripted,
        program=assignments[0].program(),
        agent_files=assignments[0].agent_files(),
        without_gateway=next(filter(None, (assignment.without_gateway for assignment in assignments)), None),
        part=part,
        sandboxes=sorted({assignment.place for assignment in assignments}),
        settings=settings.for_the_record(),
        tasks={assignment.name: assignment.digest for assignment in assignments},
    )
