"""`donegate history`."""

from json import dumps
from pathlib import Path

from donegate.errors import InputError
from donegate.reports import block, terminal
from donegate.reports.history import History, Period


def history(
    *runs: Path, by: Period = "run", task: tuple[str, ...] = (), update: Path | None = None, json: bool = False
) -> int:
    """Show many runs in one table, and say which evals have earned always_passes or should lose it.

    Parameters
    ----------
    runs
        Run folders, or folders of them.
    by
        A row for each run, or for each week from Monday, UTC.
    task
        Only the tasks whose names match this pattern, such as 'python-*'; may be repeated.
    update
        A Markdown file, such as STATUS.md, whose marked block is rewritten or added.
    json
        Print the history as one JSON object.
    """
    if not runs:
        raise InputError("name at least one run's folder, or a folder of them such as donegate-runs")
    found = History.of(runs, by, task)
    if update:
        block.update(update, found.as_markdown())
    if json:
        print(dumps(found.as_json(), indent=2))
    else:
        terminal.show(terminal.table(*found.table()), found.details(), found.warnings())
    return 0
