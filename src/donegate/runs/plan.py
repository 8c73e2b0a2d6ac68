"""Pair each task with its agent and its sandbox. Whatever is wrong with the input shows here, before any trial."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

from donegate.agents.programs.agent import ProgramAgent
from donegate.agents.protocol import Agent
from donegate.agents.scripted import ScriptedAgent
from donegate.errors import InputError
from donegate.runs.baselines import Baselines
from donegate.runs.choose_agent import access_for, agent_maker
from donegate.runs.in_sandbox import SandboxAssignment
from donegate.runs.settings import Settings
from donegate.sandboxes import bubblewrap, container
from donegate.tasks import SUITES
from donegate.tasks.check import Check
from donegate.tasks.checks import Checks
from donegate.tasks.model import Task
from donegate.work.changes import digest


def plan(tasks: Sequence[Task], agent: str | Agent, settings: Settings, out: Path) -> list[SandboxAssignment]:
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


def assign(pairs: Sequence[tuple[Task, Agent]], name: str, settings: Settings, out: Path) -> list[SandboxAssignment]:
    hidden = frozenset({SUITES, out, *(path for task, _ in pairs for path in (task.source, task.shared) if path)})
    baselines = cache(lambda kind: Baselines(kind, settings, hidden))
    return [
        SandboxAssignment(
            name=task.name,
            instruction=task.instruction,
            digest=digest({}, task.digest, _told_by_file(agent)),
            agent_name=name,
            scripted=isinstance(agent, ScriptedAgent),
            place=(kind := _sandbox_for(task, agent, settings.sandbox)),
            gate=_gate(task, settings),
            side_effects=task.in_place is not None,
            timeout=task.timeout,
            policy=task.policy,
            is_row=task.is_row,
            task=task,
            agent=agent,
            access=replace(access := access_for(agent, settings), network=access.network or task.network),
            baselines=baselines(kind),
            settings=settings,
        )
        for task, agent in pairs
    ]


def _gate(task: Task, settings: Settings) -> Literal["visible", "hidden", "none"]:
    if task.in_place:
        if settings.done_gate_command:
            raise InputError(f"--done-gate-command needs a clean copy, which {task.name} can't have")
        return "hidden" if settings.done_gate_side_effects else "none"
    return "visible" if task.gate else "hidden" if task.verifier else "none"


def _told_by_file(agent: Agent) -> object:
    if isinstance(agent, ProgramAgent):
        return agent.options.settings
    return [turn.model_dump() for turn in agent.turns] if isinstance(agent, ScriptedAgent) else None


def _sandbox_for(task: Task, agent: Agent, asked: str) -> str:
    image = task.recipe.image
    fitting = ("docker", "podman") + ("bubblewrap",) * (not task.recipe.build) if image else ("bubblewrap", "local")
    if asked not in ("auto", *fitting):
        has = "has a Dockerfile" if task.recipe.build else f"runs in the image {image}" if image else "has no image"
        raise InputError(f"{task.source}: {task.name} {has}, so --sandbox must be {' or '.join(fitting)}")
    if asked == "local":
        return asked
    problems = []
    for kind in (kind for kind in fitting if kind != "local" and asked in ("auto", kind)):
        in_bubblewrap = bubblewrap.image_problem if image else bubblewrap.problem
        if (problem := in_bubblewrap() if kind == "bubblewrap" else container.problem(kind)) is None:
            return kind
        problems.append(problem)
    if image:
        raise InputError(f"{task.name} needs {' or '.join(fitting)} for its image {image}: {'; '.join(problems)}")
    if asked == "auto" and isinstance(agent, ScriptedAgent) and task.source.is_relative_to(SUITES):
        return "local"
    raise InputError(
        f"no isolating sandbox works here: {problems[0]}\n"
        "Mend that, or pass --sandbox local to run the agent on this machine without isolation."
    )
