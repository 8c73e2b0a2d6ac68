import json
import lzma
from pathlib import Path

from donegate.runners.base import Status
from donegate.runners.rspec import RUNNER
from donegate.swebench.report import parse_eval_output
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status
OUTPUT = Path(__file__).parent / "output"


def test_real_output():
    assert RUNNER.parse((OUTPUT / "rspec-3.12.0.txt").read_text("utf-8")) == {
        "passes": PASSED,
        "fails": FAILED,
        "is pending": SKIPPED,
        "is skipped": SKIPPED,
        "takes `a - b` - passed": FAILED,
        "same": FAILED,
        'allows "#$a" é': PASSED,
    }


def test_example_ids_keep_namesakes_apart():
    statuses = RUNNER.parse((OUTPUT / "rspec-3.12.0-with-ids.txt").read_text("utf-8"))
    assert statuses["same - ./spec/cart_spec.rb[1:6]"] is FAILED
    assert statuses["same - ./spec/cart_spec.rb[1:7:1]"] is PASSED


def printed(test):
    return f"{test} - passed"


def test_every_official_id_is_found():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines if b'"parse_log_rspec_transformed_json"' in line]
    assert rows
    for row in rows:
        output = "\n".join(map(printed, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        solved, report = parse_eval_output(row, f">>>>> Start Test Output\n{output}\n>>>>> End Test Output")
        assert solved, (row["instance_id"], report["reason"])
