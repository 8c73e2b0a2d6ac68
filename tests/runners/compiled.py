"""What the tests of the Go, Rust and Java runners share."""

import json
import lzma
from functools import cache
from pathlib import Path

from donegate.swebench.logs import END, START, plain
from donegate.swebench.report import parse_eval_output
from tests.support import shared


def recorded(name):
    return plain((Path(__file__).parent / "output" / name).read_text(encoding="utf-8"))


@cache
def _rows():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz"), "rt", encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if isinstance(row["FAIL_TO_PASS"], list)]


def official_rows(log_parser):
    rows = [row for row in _rows() if row.get("log_parser") == f"parse_log_{log_parser}"]
    assert rows
    return rows


def assert_official_ids_are_found(log_parser, passed):
    """`passed` is what the runner prints for a test that passes, with `{}` for the id."""
    for row in official_rows(log_parser):
        output = "".join(map(passed.format, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        found = parse_eval_output(row, f"{START}\n{output}{END}\n")[1]["test_status"]
        for side in ("FAIL_TO_PASS", "PASS_TO_PASS"):
            assert found[side] == {"success": list(dict.fromkeys(row[side])), "failure": []}, row["instance_id"]
