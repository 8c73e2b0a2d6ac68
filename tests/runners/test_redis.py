import json
import lzma
from pathlib import Path

from donegate.runners.base import Status
from donegate.runners.redis import RUNNER
from donegate.swebench.report import parse_eval_output
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status
OUTPUT = Path(__file__).parent / "output"


def test_real_output():
    assert RUNNER.parse((OUTPUT / "redis-7.0.15.txt").read_text("utf-8")) == {
        "SET and GET (issue #1)": PASSED,
        "key in list": PASSED,
        "wrong value in reply": FAILED,
        "raises": FAILED,
        "left out": SKIPPED,
        "twice": FAILED,
    }


def printed(test):
    return f"[ok]: {test} (3 ms)"


def test_every_official_id_is_found():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines if b'"parse_log_redis"' in line]
    assert rows
    for row in rows:
        output = "\n".join(map(printed, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        solved, report = parse_eval_output(row, f">>>>> Start Test Output\n{output}\n>>>>> End Test Output")
        assert solved, (row["instance_id"], report["reason"])
