"""A run as one JSON object, written a task and a trial at a time."""

import json
from collections.abc import Iterable, Mapping
from typing import TextIO

from donegate.reports.figures import Figures


def write_json(figures: Figures, stream: TextIO, more: Mapping[str, object] | None = None) -> None:
    """`more` goes into the summary."""
    summary = json.dumps({**figures.as_json(), **(more or {})})
    stream.write(f'{{"run": {json.dumps(str(figures.run.path))}, "summary": {summary}')
    _write_list("tasks", (task.as_json() for task in figures.tasks), stream)
    _write_list("trials", (result.model_dump() for result in figures.run.results()), stream)
    stream.write("}\n")


def _write_list(key: str, items: Iterable[object], stream: TextIO) -> None:
    stream.write(f', "{key}": [')
    for number, item in enumerate(items):
        stream.write(("," if number else "") + "\n" + json.dumps(item))
    stream.write("\n]")
