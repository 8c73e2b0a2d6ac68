"""From `--sandbox` to the back end that each task runs in."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from donegate.errors import InputError
from donegate.runs.baselines import Baselines
from donegate.runs.settings import Settings
from donegate.sandboxes import bubblewrap, container
from donegate.tasks import SUITES
from donegate.tasks.model import Task


def baselines_for(tasks: Iterable[Task], settings: Settings, out: Path) -> Callable[[str], Baselines]:
    """The run's baselines, by the sandbox's name. No sandbox sees a task's files or the run's folder."""
    hidden = frozenset({SUITES, out, *(path for task in tasks for path in task.private_paths())})
    return cache(lambda kind: Baselines(kind, settings, hidden))


def choose_sandbox(task: Task, asked: str, *, scripted: bool = False) -> str:
    """With `scripted`, a built-in task may run without isolation."""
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
    if asked == "auto" and scripted and task.source.is_relative_to(SUITES):
        return "local"
    raise InputError(
        f"no isolating sandbox works here: {problems[0]}\n"
        "Mend that, or pass --sandbox local to run the agent on this machine without isolation."
    )
