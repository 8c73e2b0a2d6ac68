import json
import lzma
from pathlib import Path

from donegate.runners.base import Status
from donegate.runners.jq import RUNNER
from donegate.swebench.report import parse_eval_output
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status
OUTPUT = Path(__file__).parent / "output"


def test_real_output():
    assert RUNNER.parse((OUTPUT / "automake-1.16.5.txt").read_text("utf-8")) == {
        "tests/good": PASSED,
        "tests/bad": FAILED,
        "tests/skip": SKIPPED,
        "tests/hard": FAILED,
        "tests/known": XFAIL,
        "tests/lucky": XPASS,
        "top": PASSED,
    }


def test_a_failure_wins():
    assert RUNNER.parse("FAIL: tests/a\nPASS: tests/a") == {"tests/a": FAILED}


def printed(test):
    return f"PASS: {test}"


def test_every_official_id_is_found():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines if b'"parse_log_jq"' in line]
    assert rows
    for row in rows:
        output = "\n".join(map(printed, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        solved, report = parse_eval_output(row, f">>>>> Start Test Output\n{output}\n>>>>> End Test Output")
        assert solved, (row["instance_id"], report["reason"])
