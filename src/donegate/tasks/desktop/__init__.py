"""The task files of Windows Agent Arena and OSWorld, as they are, each with what can grade it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from donegate.desktops import web
from donegate.desktops.benchmark.process import Benchmark, Need
from donegate.desktops.steps import TaskStep
from donegate.errors import InputError
from donegate.tasks.desktop.file import read_task, task_files
from donegate.tasks.desktop.task import BenchmarkTask


def load_desktop_tasks(
    sources: Sequence[str],
    *,
    benchmark: Benchmark | None = None,
    evaluate_url: str | None = None,
    client_password: str = "password",
) -> tuple[list[BenchmarkTask], dict[str, str]]:
    """The tasks in these files and folders that can be run, and by name why each of the others can't."""
    try:
        evaluate_url = evaluate_url and web.web_address(evaluate_url)
    except ValueError as error:
        raise InputError(f"--evaluate-url: {error}") from None

    def unmet(needs: list[Need]) -> list[str]:
        return [need.words for need in needs if not (benchmark and benchmark.has(need))]

    tasks, left_out = [], {}
    for task in _named([read_task(path, client_password) for path in task_files(sources)]):
        for_steps = [*_needs(task.config, "set-up"), *_needs(task.postconfig if task.checks else (), "postconfig")]
        for_checks = [need for check in task.checks for need in check.needs()]
        # A `cache_file` lies in the trial's folder, where no server can read it.
        stays_here = any(spec["type"] == "cache_file" for check in task.checks for spec in check.specs)
        url = evaluate_url if unmet(for_checks) and not stays_here else None
        needs = for_steps if url else for_steps + for_checks
        if lacks := unmet(needs):
            left_out[task.name] = f"{task.path}: not supported: {', '.join(dict.fromkeys(lacks))}"
        else:
            tasks.append(replace(task, benchmark=benchmark if needs else None, evaluate_url=url))
    return tasks, left_out


def _needs(steps: Sequence[TaskStep], stage: str) -> Iterator[Need]:
    return (Need("step", step.type, f"{stage} step {step.lack}") for step in steps if step.lack)


def _named(tasks: Sequence[BenchmarkTask]) -> Iterator[BenchmarkTask]:
    ids = Counter(task.name for task in tasks)
    taken: dict[str, Path] = {}
    for task in tasks:
        name = task.name if ids[task.name] == 1 else task.path.stem
        if taken.setdefault(name, task.path) != task.path:
            raise InputError(f"{task.path}: this task and {taken[name]} would both be called {name!r}; rename one")
        yield replace(task, name=name)
