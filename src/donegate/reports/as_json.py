"""A run as one JSON object, written a trial at a time."""

import json
from typing import TextIO

from donegate.runs.folder import Run


def write_json(run: Run, stream: TextIO) -> None:
    stream.write(
        f'{{"run": {json.dumps(str(run.path))}, "summary": {run.summary.model_dump_json()}, "trials": ['
    )
    for number, result in enumerate(run.results()):
        stream.write(("," if number else "") + "\n" + json.dumps(result.model_dump()))
    stream.write("\n]}\n")
