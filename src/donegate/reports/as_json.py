"""A run as one JSON object, written a trial at a time."""

import json
from collections.abc import Mapping
from typing import TextIO

from donegate.runs.folder import Run


def write_json(run: Run, stream: TextIO, more: Mapping[str, object] | None = None) -> None:
    """`more` goes into the summary."""
    summary = json.dumps({**run.summary.model_dump(), **(more or {})})
    stream.write(f'{{"run": {json.dumps(str(run.path))}, "summary": {summary}, "trials": [')
    for number, result in enumerate(run.results()):
        stream.write(("," if number else "") + "\n" + json.dumps(result.model_dump()))
    stream.write("\n]}\n")
