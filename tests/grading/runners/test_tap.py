import json
import lzma
from pathlib import Path

from donegate import parse_eval_output
from donegate.grading.logs import END, START, plain
from donegate.grading.rows import Goal
from donegate.grading.runners.base import Status
from donegate.grading.runners.tap import RUNNER
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


def real(name):
    return plain((Path(__file__).parent / "output" / f"{name}.txt").read_text(encoding="utf-8"))


def solved(row, output):
    return parse_eval_output(row, f"{START}\n{output}\n{END}\n")[0]


def official(*parsers):
    with lzma.open(shared("corpus/grading/rows.jsonl.xz"), "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines if any(f'"parse_log_{name}"' in line for name in parsers)]
    assert rows
    return [(row, (goal := Goal.from_metadata(row)).fail_to_pass + goal.pass_to_pass) for row in rows]


def test_mocha():
    expected = {
        "cart adds": PASSED,
        "cart breaks": FAILED,
        "cart is skipped": SKIPPED,
        "cart total() takes O(1): café 2": PASSED,
    }
    assert expected.items() <= RUNNER.parse(real("mocha-10.8.2-tap")).items()


def test_subtests_of_node():
    expected = {"adds": PASSED, "- adds": PASSED, "breaks": FAILED, "later": SKIPPED, "cart": FAILED}
    assert expected.items() <= RUNNER.parse(real("node-20.20.2-tap")).items()


def test_qunit_and_a_quoted_result():
    assert RUNNER.parse(real("qunit-2.26.0")) == {
        "Maths > Sphere > set": PASSED,
        "Maths > Sphere > copy #2": FAILED,
        "Maths > Sphere > later": SKIPPED,
        "Maths > Sphere > soon": XFAIL,
    }


def test_official_ids():
    for row, tests in official("tap"):
        output = "\n".join(f"ok {number} {test}" for number, test in enumerate(tests, 2))
        assert solved(row, output), row["instance_id"]
        assert not solved(row, f"not ok 1 {tests[0]}\n{output}")
