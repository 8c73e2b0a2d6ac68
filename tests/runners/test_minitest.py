import json
import lzma
from pathlib import Path

import pytest

from donegate.runners.base import Status
from donegate.runners.minitest import RUNNER
from donegate.swebench.report import parse_eval_output
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status
OUTPUT = Path(__file__).parent / "output"


@pytest.mark.parametrize("name", ["minitest-5.17.0.txt", "minitest-reporters-1.0.19.txt"])
def test_real_output_of_minitest(name):
    assert RUNNER.parse((OUTPUT / name).read_text("utf-8")) == {
        "TestCart#test_passes": PASSED,
        "TestCart#test_fails": FAILED,
        "TestCart#test_raises": FAILED,
        "TestCart#test_skips": SKIPPED,
        "TestCart#test_prints": PASSED,
        "TestCart#test_: A `cart` should hold a = b.": PASSED,
        "TestCart#test_: A cart should break.": FAILED,
    }


def test_real_output_of_test_unit():
    assert RUNNER.parse((OUTPUT / "test-unit-3.5.7.txt").read_text("utf-8")) == {
        "test_data[ipv4]": PASSED,
        "test_data[a: b]": FAILED,
        "test_fails": FAILED,
        "test_notifies": PASSED,
        "test_omitted": SKIPPED,
        "test_passes": PASSED,
        "test_pending": SKIPPED,
        "test_prints": PASSED,
        "test_prints_and_fails": FAILED,
        "test_raises": FAILED,
        "has a name so long that the runner has no room left to pad it with any tabs at all": PASSED,
        "same": FAILED,
        "says a, b: and c": PASSED,
        "fails in teardown": FAILED,
    }


@pytest.mark.parametrize(
    ("output", "test"),
    [
        ("A#test_a = 0.00 s = .\n0.01 s = F", "A#test_a"),
        ("A#test_: b should c.  noise\n0.00 = .\n0.01 = E", "A#test_: b should c."),
        ("  test_a:\t.: (0.1)\nF\n" + "=" * 79, "test_a"),
    ],
)
def test_a_printed_pass_hides_no_failure(output, test):
    assert RUNNER.parse(output) == {test: FAILED}


def printed(test):
    return f"  {'' if test.startswith('test_') else 'test: '}{test}:\t\t.: (0.000058)"


def test_every_official_id_is_found():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines if b'"parse_log_ruby_unit"' in line]
    assert rows
    for row in rows:
        output = "\n".join(map(printed, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        solved, report = parse_eval_output(row, f">>>>> Start Test Output\n{output}\n>>>>> End Test Output")
        assert solved, (row["instance_id"], report["reason"])
