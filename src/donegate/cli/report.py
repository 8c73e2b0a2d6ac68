"""`donegate report`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from donegate.cli.progress import show
from donegate.errors import InputError
from donegate.reports.as_json import write_json
from donegate.reports.figures import Figures
from donegate.reports.junit import write_junit
from donegate.reports.markdown import as_markdown
from donegate.reports.terminal import say
from donegate.reports.words import heading
from donegate.runs.folder import Run


def report(
    run: Path,
    /,
    *,
    json: bool = False,
    markdown: Path | None = None,
    junit: Path | None = None,
    html: Path | None = None,
) -> int:
    """Show a run's results, finished or not.

    Parameters
    ----------
    run
        The run's folder.
    json
        Print the summary, every task and every trial as one JSON object.
    markdown
        Also write a summary for a pull request to this file.
    junit
        Also write JUnit XML to this file.
    html
        Also write a page with every trial's story to this file.
    """
    figures = Figures.of(Run.open(run))
    if markdown:
        with written(markdown) as file:
            file.write(as_markdown(figures))
    if junit:
        with written(junit) as file:
            write_junit(figures, file)
    if html:
        from donegate.reports.page import write_page

        with written(html) as file:
            write_page(figures, file)
    if json:
        write_json(figures, sys.stdout)
    else:
        say(heading(figures.run), "dim")
        show(figures)
        for path in filter(None, (markdown, junit, html)):
            say(f"Wrote {path}")
    return 0


@contextmanager
def written(path: Path) -> Iterator[TextIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("w", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: this file can't be written: {error.strerror}") from None
    with file:
        yield file
