"""`donegate history`."""

from json import dumps
from pathlib import Path

from rich.console import Console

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
        return 0
    console = Console()
    console.print(terminal.table(*found.table()))
    for lines, style in ((found.details(), ""), (found.warnings(), "yellow")):
        for line in lines:
            console.print(terminal.plain(line, style), soft_wrap=True)
    return 0
