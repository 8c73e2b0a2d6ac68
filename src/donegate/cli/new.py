"""`donegate new`."""

from pathlib import Path
from shlex import quote

from donegate.authoring.template import write_task
from donegate.errors import InputError
from donegate.text import printable


def new(name: str, /) -> int:
    """Write a small working task to start from.

    Parameters
    ----------
    name
        The task's folder, such as evals/leap-year. It must be new or empty.
    """
    if not name.strip():
        raise InputError("the task needs a name, such as evals/leap-year")
    folder = Path(name)
    files = write_task(folder)
    task = quote(f"./{folder}" if str(folder).startswith("-") else str(folder))
    lines = [
        f"Wrote the task {folder}:",
        *(f"  {file}" for file in files),
        "Next, see the gate refuse an early done, and test that the task is sound:",
        f"  donegate run {task} --agent script --done-gate",
        f"  donegate validate {task} --mutants 5",
    ]
    print(printable("\n".join(lines)))
    return 0
