"""Pair each task with its agent and its sandbox. Whatever is wrong with the input shows here, before any trial."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from donegate.agents.protocol import Agent
from donegate.agents.scripted import ScriptedAgent
from donegate.errors import InputError, UnusableWork
from donegate.runs.choose_agent import access_for, agent_maker
from donegate.runs.settings import Settings
from donegate.sandboxes import bubblewrap, container
from donegate.sandboxes.local import Local
from donegate.sandboxes.protocol import Access, Backend
from donegate.tasks import SUITES
from donegate.tasks.check import Check
from donegate.tasks.checks import Checks
from donegate.tasks.model import Task


@dataclass(frozen=True)
class Assignment:
    task: Task
    agent: Agent
    agent_name: str
    access: Access
    backend: Backend
    forfeit: UnusableWork | None = None
    """Why the trial fails without being run."""


def plan(tasks: Sequence[Task], agent: str | Agent, settings: Settings, out: Path) -> list[Assignment]:
    agent_for = agent_maker(agent, settings)
    name = agent if isinstance(agent, str) else f"python:{type(agent).__module__}:{type(agent).__qualname__}"
    if checks := tuple(Check(run=command) for command in settings.done_gate_command):
        tasks = [
            replace(task, gate=Checks(checks, task.protection, task.check_timeout, task.project)) for task in tasks
        ]
    pairs = [(task, agent_for(task)) for task in tasks]
    for task, made in pairs:
        if not task.instruction.strip() and not isinstance(made, ScriptedAgent):
            raise InputError(f"{task.source}: {task.name}: problem_statement: an agent needs this key")
    return assign(pairs, name, settings, out)


def assign(pairs: Sequence[tuple[Task, Agent]], name: str, settings: Settings, out: Path) -> list[Assignment]:
    @cache
    def backend(kind: str) -> Backend:
        if kind == "bubblewrap":
            return bubblewrap.Bubblewrap({SUITES, out, *(task.source for task, _ in pairs)})
        return Local() if kind == "local" else container.Containers(kind, settings.memory_mb, settings.max_processes)

    return [
        Assignment(task, agent, name, access_for(agent, settings), backend(_sandbox_for(task, agent, settings.sandbox)))
        for task, agent in pairs
    ]


def _sandbox_for(task: Task, agent: Agent, asked: str) -> str:
    image = task.recipe.image
    fitting = ("docker", "podman") if image else ("bubblewrap", "local")
    if asked not in ("auto", *fitting):
        has = f"runs in the image {image}" if image else "has no image"
        raise InputError(f"{task.source}: {task.name} {has}, so --sandbox must be {' or '.join(fitting)}")
    if asked == "local":
        return asked
    problems = []
    for kind in (kind for kind in fitting if kind != "local" and asked in ("auto", kind)):
        if (problem := container.problem(kind) if image else bubblewrap.problem()) is None:
            return kind
        problems.append(problem)
    if image:
        raise InputError(f"{task.name} needs docker or podman for its image {image}: {'; '.join(problems)}")
    if asked == "auto" and isinstance(agent, ScriptedAgent) and task.source.is_relative_to(SUITES):
        return "local"
    raise InputError(
        f"no isolating sandbox works here: {problems[0]}\n"
        "Mend that, or pass --sandbox local to run the agent on this machine without isolation."
    )
