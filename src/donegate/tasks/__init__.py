"""Tasks: one module per format, each with its verifier."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from pathlib import Path

from donegate.errors import InputError, UnsupportedTask
from donegate.files import suggestion
from donegate.tasks import datasets, folder, harbor, rows
from donegate.tasks.model import Task
from donegate.tasks.trees import read_tree
from donegate.text import is_unicode, printable, some_of

SUITES = Path(__file__).parents[1] / "suites"

Source = Task | str | os.PathLike[str]


def load_tasks(
    *sources: Source,
    names: Collection[str] = (),
    split: str = "test",
    check_timeout: float | None = None,
    left_out: dict[str, str] | None = None,
) -> list[Task]:
    """Each source is a task's folder, a folder of them, a dataset, or a built-in SUITE or SUITE/TASK.

    With `names`, only those tasks are loaded. With `left_out`, a task that is not supported is noted there, with
    the reason, and is no error unless all are.
    """
    if not sources:
        raise InputError("name at least one task, such as the built-in suite error-recovery")
    tasks: dict[str, Task] = {}
    unsupported: dict[str, str] = {}
    for source in sources:
        found = list(_find(source, split))
        if not found:
            raise InputError(f"{source}: there is no task here (no eval.toml, Harbor task or dataset row)")
        for name, load in (entry for entry in found if not names or entry[0] in names):
            try:
                task = load(check_timeout)
            except UnsupportedTask as error:
                unsupported[name] = str(error)
                continue
            if (twin := tasks.setdefault(task.name, task)).digest != task.digest:
                raise InputError(f"two tasks are named {task.name!r}: in {twin.source} and in {task.source}")
    if missing := [name for name in names if name not in tasks and name not in unsupported]:
        raise InputError(f"there is no task named {some_of(missing)}")
    if unsupported and (left_out is None or not tasks):
        raise UnsupportedTask("\n".join(unsupported.values()))
    if left_out is not None:
        left_out.update(unsupported)
    return list(tasks.values())


def _find(source: Source, split: str) -> Iterator[tuple[str, Callable[[float | None], Task]]]:
    """Each task's name, and how to load it."""
    if isinstance(source, Task):
        yield source.name, lambda _: source
        return
    path = _locate(os.fspath(source))
    if path.name in ("eval.toml", "task.toml") or path.is_dir():
        load_folder = partial(folder.load, read_shared=cache(read_tree))
        for found in _task_folders(path if path.is_dir() else path.parent):
            load = load_folder if os.path.lexists(found / "eval.toml") else harbor.load
            if not is_unicode(name := Path(os.path.abspath(found)).name):
                raise InputError(f"{printable(str(found))}: rename this folder, or use a locale that can read its name")
            yield name, partial(load, found)
    else:
        for place, row in datasets.read_rows(str(path), split):
            yield str(row.get("instance_id")), partial(rows.load, row, place, path)


def _task_folders(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:  # or the tasks in it would be left out without a word
        raise InputError(f"{error.filename}: {error.strerror}")

    searched = set()
    for parent, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        if "eval.toml" in files or harbor.is_task(Path(parent)):
            folders.clear()
            yield Path(parent)
        elif (real := os.path.realpath(parent)) in searched:  # links can lead in a circle
            folders.clear()
        else:
            searched.add(real)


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
