"""What the tests of the JavaScript runners share."""

import json
import lzma
from pathlib import Path

from donegate import parse_eval_output
from donegate.swebench.logs import END, START, plain
from donegate.swebench.rows import Goal
from tests.support import shared


def real(name):
    return plain((Path(__file__).parent / "output" / f"{name}.txt").read_text(encoding="utf-8"))


def solved(row, output):
    return parse_eval_output(row, f"{START}\n{output}\n{END}\n")[0]


def official(*parsers):
    with lzma.open(shared("corpus/grading/rows.jsonl.xz"), "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines if any(f'"parse_log_{name}"' in line for name in parsers)]
    assert rows
    return [(row, (goal := Goal.from_metadata(row)).fail_to_pass + goal.pass_to_pass) for row in rows]
