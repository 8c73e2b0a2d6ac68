import json
import lzma
from pathlib import Path

from donegate.runners.base import Status
from donegate.runners.micropython import RUNNER
from donegate.swebench.report import parse_eval_output
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status
OUTPUT = Path(__file__).parent / "output"


def test_real_output():
    assert RUNNER.parse((OUTPUT / "micropython-run-tests-1.22.0.txt").read_text("utf-8")) == {
        "basics/good.py": PASSED,
        "basics/bad.py": FAILED,
        "basics/later.py": SKIPPED,
        "basics/odd name.py": PASSED,
    }


def test_a_failure_wins():
    assert RUNNER.parse("FAIL  a.py\npass  a.py") == {"a.py": FAILED}


def printed(test):
    return f"pass  {test}"


def test_every_official_id_is_found():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines if b'"parse_log_micropython_test"' in line]
    assert rows
    for row in rows:
        output = "\n".join(map(printed, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        solved, report = parse_eval_output(row, f">>>>> Start Test Output\n{output}\n>>>>> End Test Output")
        assert solved, (row["instance_id"], report["reason"])
