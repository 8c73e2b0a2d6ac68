"""Run every trial that a run folder still lacks, a few at a time."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import anyio

from donegate.agents.programs.agent import ProgramAgent
from donegate.agents.protocol import Agent
from donegate.agents.scripted import ScriptedAgent
from donegate.errors import InputError, ModelError, Outage, ProgramModelError
from donegate.grading.changes import digest
from donegate.runs.folder import Manifest, Run, new_folder_name
from donegate.runs.plan import Assignment, plan
from donegate.runs.predictions import write_predictions
from donegate.runs.result import Result
from donegate.runs.settings import Settings
from donegate.runs.trial import Trial
from donegate.sandboxes.protocol import Baseline
from donegate.tasks import Source, load_tasks
from donegate.tasks.model import Task

_FIRST_PAUSE = 5


def run(
    tasks: Source | Iterable[Source],
    agent: str | Agent,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    **options: Any,
) -> Run:
    """`donegate run` from Python. The options are the command's, with underscores: `done_gate=True`."""
    settings, folder = Settings(**options), Path(out or new_folder_name())
    sources = [tasks] if isinstance(tasks, Task | str | os.PathLike) else tasks
    loaded = load_tasks(*sources, check_timeout=settings.check_timeout)
    with Runner.open(plan(loaded, agent, settings, folder), settings, folder, jobs) as runner:
        runner.work()
        return runner.run


@dataclass
class Runner:
    run: Run
    settings: Settings
    jobs: int
    pending: list[tuple[Assignment, int]]
    out_of_quota: bool = False

    @staticmethod
    @contextmanager
    def open(assignments: list[Assignment], settings: Settings, out: Path, jobs: int | None) -> "Iterator[Runner]":
        if jobs is not None and jobs < 1:
            raise InputError(f"--jobs must be 1 or more, not {jobs}")
        with Run.begin(out, _manifest(assignments, settings)) as run:
            pending = [
                (assignment, number)
                for assignment in assignments
                for number in range(1, settings.trials + 1)
                if not (result := run.result(assignment.task.name, number)) or result.outcome == "error"
            ]
            yield Runner(run, settings, jobs or min(4, os.cpu_count() or 1), pending)
            if rows := [a.task.name for a in assignments if a.task.is_row]:
                write_predictions(run, rows)

    def work(self, on_result: Callable[[Result], None] = lambda _: None) -> None:
        try:
            anyio.run(self._work, on_result)
        except BaseExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _work(self, on_result: Callable[[Result], None]) -> None:
        queue, baselines = iter(self.pending), _Baselines()

        async def worker() -> None:
            for assignment, number in queue:
                if self.out_of_quota:
                    return
                trial = await self._attempt(assignment, number, baselines)
                self.run.save(trial.result, trial.trajectory, trial.first_changes, trial.changes)
                on_result(trial.result)

        async with anyio.create_task_group() as group:
            for _ in range(min(self.jobs, len(self.pending))):
                group.start_soon(worker)

    async def _attempt(self, assignment: Assignment, number: int, baselines: "_Baselines") -> Trial:
        for retry in count():
            trial = Trial(assignment, number, self.settings, self.run.fresh_folder(assignment.task.name, number))
            trial.trajectory.version = (self.run.manifest.program or {}).get("version", "unknown")
            await trial.run(baselines.get)
            self.out_of_quota |= isinstance(trial.outage, ModelError) and trial.outage.ends_the_run
            if self.out_of_quota or retry == self.settings.retries or not isinstance(trial.outage, ProgramModelError):
                break
            await anyio.sleep(min(300, _FIRST_PAUSE * 4**retry))
        return trial


class _Baselines:
    """Each recipe is prepared once in a run, also when that fails."""

    def __init__(self) -> None:
        self._known: dict[str, Baseline | Outage] = {}
        self._turns: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def get(self, assignment: Assignment) -> Baseline:
        recipe = assignment.task.recipe
        async with self._turns[recipe.digest]:
            if recipe.digest not in self._known:
                try:
                    self._known[recipe.digest] = await assignment.backend.prepare(recipe)
                except Outage as outage:
                    self._known[recipe.digest] = outage
        if isinstance(known := self._known[recipe.digest], Outage):
            raise known.with_traceback(None)
        return known


def _manifest(assignments: list[Assignment], settings: Settings) -> Manifest:
    def script(agent: Agent) -> object:
        if isinstance(agent, ProgramAgent):
            return agent.options.settings
        return [turn.model_dump() for turn in agent.turns] if isinstance(agent, ScriptedAgent) else None

    first = assignments[0].agent
    return Manifest(
        agent=assignments[0].agent_name,
        scripted=isinstance(first, ScriptedAgent),
        program=first.installation.identity() if isinstance(first, ProgramAgent) else None,
        sandboxes=sorted({assignment.backend.name for assignment in assignments}),
        settings=settings.for_the_record(),
        tasks={a.task.name: digest({}, a.task.digest, script(a.agent)) for a in assignments},
    )
