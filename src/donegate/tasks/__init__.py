"""Tasks: one module per format, each with its verifier."""

import os
from collections.abc import Iterator
from pathlib import Path

from donegate.errors import InputError
from donegate.files import suggestion
from donegate.tasks import folder, rows
from donegate.tasks.model import Task

SUITES = Path(__file__).parents[1] / "suites"


def load_tasks(*sources: Task | str | os.PathLike[str], check_timeout: float | None = None) -> list[Task]:
    """Each source is a task's folder, a folder of them, a file of rows, or a built-in SUITE or SUITE/TASK."""
    if not sources:
        raise InputError("name at least one task, such as the built-in suite error-recovery")
    tasks: dict[str, Task] = {}
    for source in sources:
        found = (
            [source] if isinstance(source, Task) else list(_load(_locate(os.fspath(source)), check_timeout))
        )
        if not found:
            raise InputError(f"{source}: there is no task here (no eval.toml, and no dataset row)")
        for task in found:
            if (twin := tasks.setdefault(task.name, task)).digest != task.digest:
                raise InputError(f"two tasks are named {task.name!r}: in {twin.source} and in {task.source}")
    return list(tasks.values())


def _locate(source: str) -> Path:
    if source and os.path.exists(source):
        return Path(source)
    tasks = [str(file.parent.relative_to(SUITES)) for file in sorted(SUITES.glob("*/*/eval.toml"))]
    known = [*dict.fromkeys(task.split("/")[0] for task in tasks), *tasks]
    if source.rstrip("/") not in known:
        raise InputError(f"{source}: no such file, folder or built-in suite; {suggestion(source, known)}")
    return SUITES / source


def _load(path: Path, check_timeout: float | None) -> Iterator[Task]:
    if path.name == "eval.toml":
        yield folder.load(path.parent, check_timeout)
    elif not path.is_dir():
        yield from rows.load(path, check_timeout)
    else:
        for parent, folders, files in os.walk(path, followlinks=True):
            folders[:] = sorted(
                name for name in folders if not name.startswith(".") and name != "node_modules"
            )
            if "eval.toml" in files:
                folders.clear()
                yield folder.load(Path(parent), check_timeout)
