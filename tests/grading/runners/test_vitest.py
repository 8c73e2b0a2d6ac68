import json
import lzma
from pathlib import Path

import pytest

from donegate import parse_eval_output
from donegate.grading.logs import END, START, plain
from donegate.grading.rows import Goal
from donegate.grading.runners.base import Status
from donegate.grading.runners.vitest import RUNNER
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


@pytest.mark.parametrize(
    ("test", "status"),
    [
        ("cart > adds", PASSED),
        ("cart > is slow", PASSED),
        ("cart > breaks", FAILED),
        ("cart > #total() > same name", FAILED),
        ("cart > tax > same name", PASSED),
        ("cart > #total() > takes O(1): café #2", PASSED),
        ("cart > #total() > deep > case 2", PASSED),
        ("cart > #total() > deep > case", PASSED),
        ("cart > is skipped", None),
    ],
)
def test_real_output(test, status):
    assert RUNNER.parse(real("vitest-1.6.1")).get(f"test/cart.test.js > {test}") is status


def test_a_skip_does_not_spread_to_a_shorter_title():
    assert RUNNER.parse(" ✓ a > case 3ms\n ↓ a > case 2 [skipped]") == {"a > case": PASSED, "a > case 2": SKIPPED}


def test_official_ids():
    for row, tests in official("vitest"):
        output = "\n".join(f" ✓ {test} 301ms" for test in tests)
        assert solved(row, output), row["instance_id"]
        assert not solved(row, f" FAIL  {tests[0]}\n{output}")
