import json
import lzma
from pathlib import Path

import pytest

from donegate.runners.base import Status
from donegate.runners.cucumber import RUNNER
from donegate.swebench.report import parse_eval_output
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status
OUTPUT = Path(__file__).parent / "output"


def test_real_output():
    assert RUNNER.parse((OUTPUT / "cucumber-2.4.0.txt").read_text("utf-8")) == {
        "features/cart.feature:2  Scenario: Add an item": PASSED,
        "features/cart.feature:5  Scenario: Break # it: badly": FAILED,
        "features/cart.feature:9  Scenario: Not written": FAILED,
        "features/cart.feature:12  Scenario: Put off": SKIPPED,
        "features/cart.feature:19  Scenario: Many, Examples (#1)": PASSED,
        "features/cart.feature:20  Scenario: Many, Examples (#2)": FAILED,
        "features/cart.feature:22  Scenario: Noisy": PASSED,
        "features/cart.feature:27  Scenario: Noisy and broken": FAILED,
    }


@pytest.mark.parametrize(
    ("rest", "statuses"),
    [
        ("..", []),
        ("..F-- (0.1s)", [FAILED]),
        (".. (0.1s)\nF (0.2s)", [FAILED]),
        ("..Fnoise\n (0.1s)\ncucumber a.feature:1 # Scenario: A", [FAILED]),
    ],
)
def test_first_steps_that_pass_are_not_enough(rest, statuses):
    assert list(RUNNER.parse(f"a.feature:1  Scenario: A {rest}").values()) == statuses


def printed(test):
    return f"{test} ..... (0.02s)" if test.startswith("features/") else f"{test}.  0.00 = ."


def test_every_official_id_is_found():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines if b'"parse_log_jekyll"' in line]
    assert rows
    for row in rows:
        output = "\n".join(map(printed, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        solved, report = parse_eval_output(row, f">>>>> Start Test Output\n{output}\n>>>>> End Test Output")
        assert solved, (row["instance_id"], report["reason"])
