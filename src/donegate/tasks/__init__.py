"""Tasks: one module per format, each with its verifier."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from donegate.errors import InputError
from donegate.files import suggestion
from donegate.tasks import datasets, folder, rows
from donegate.tasks.model import Task
from donegate.text import some_of

SUITES = Path(__file__).parents[1] / "suites"

Source = Task | str | os.PathLike[str]


def load_tasks(
    *sources: Source, names: Collection[str] = (), split: str = "test", check_timeout: float | None = None
) -> list[Task]:
    """Each source is a task's folder, a folder of them, a dataset, or a built-in SUITE or SUITE/TASK.

    With `names`, only those tasks are loaded.
    """
    if not sources:
        raise InputError("name at least one task, such as the built-in suite error-recovery")
    tasks: dict[str, Task] = {}
    for source in sources:
        found = list(_find(source, split))
        if not found:
            raise InputError(f"{source}: there is no task here (no eval.toml, and no dataset row)")
        for task in (load(check_timeout) for name, load in found if not names or name in names):
            if (twin := tasks.setdefault(task.name, task)).digest != task.digest:
                raise InputError(f"two tasks are named {task.name!r}: in {twin.source} and in {task.source}")
    if missing := [name for name in names if name not in tasks]:
        raise InputError(f"there is no task named {some_of(missing)}")
    return list(tasks.values())


def _find(source: Source, split: str) -> Iterator[tuple[object, Callable[[float | None], Task]]]:
    """Each task's name, and how to load it."""
    if isinstance(source, Task):
        yield source.name, lambda _: source
        return
    path = _locate(os.fspath(source))
    if path.name == "eval.toml" or path.is_dir():
        for parent, folders, files in os.walk(path if path.is_dir() else path.parent, followlinks=True):
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
            if "eval.toml" in files:
                folders.clear()
                yield Path(os.path.abspath(parent)).name, partial(folder.load, Path(parent))
    else:
        for place, row in datasets.read_rows(str(path), split):
            yield str(row.get("instance_id")), partial(rows.load, row, place, path)


def _locate(source: str) -> Path:
    if source and os.path.exists(source):
        return Path(source)
    tasks = [str(file.parent.relative_to(SUITES)) for file in sorted(SUITES.glob("*/*/eval.toml"))]
    suites = list(dict.fromkeys(task.split("/")[0] for task in tasks))
    if source.rstrip("/") in suites + tasks:
        return SUITES / source
    if datasets.is_hub_name(source) and source.split("/")[0] not in suites:
        return Path(source)
    raise InputError(f"{source}: no such file, folder or built-in suite; {suggestion(source, suites + tasks)}")
