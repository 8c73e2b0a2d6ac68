"""`donegate compare`."""

from json import dumps
from pathlib import Path
from textwrap import fill

from rich.table import Table

from donegate.cli.report import written
from donegate.reports import terminal
from donegate.reports.comparison import Comparison
from donegate.runs.folder import Run


def compare(a: Path, b: Path, /, *, json: bool = False, markdown: Path | None = None) -> int:
    """Say whether one run is better or worse than another. The exit code is 1 if B is significantly worse.

    Parameters
    ----------
    a
        The folder of the run to compare with, such as that of the base branch.
    b
        The folder of the new run.
    json
        Print the comparison as one JSON object.
    markdown
        Also write it for a pull request to this file.
    """
    comparison = Comparison(Run.open(a), Run.open(b))
    if markdown:
        with written(markdown) as file:
            file.write(comparison.as_markdown())
    if json:
        print(dumps(comparison.as_json(), indent=2))
    else:
        terminal.say(comparison.headline(), "bold")
        terminal.show(_table(comparison) if comparison.pairs else None, comparison.details(), comparison.warnings())
    return comparison.exit_code


def _table(comparison: Comparison) -> Table:
    table = terminal.table(*comparison.table())
    for column, name in zip(table.columns[1:3], comparison.names, strict=True):
        column.header = terminal.plain(fill(name, 16))  # a label's words are longer than a title's
    return table
