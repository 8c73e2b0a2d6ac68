import json
import lzma
from pathlib import Path

import pytest

from donegate import parse_eval_output
from donegate.grading.logs import END, START, plain
from donegate.grading.rows import Goal
from donegate.grading.runners.base import Status
from donegate.grading.runners.jasmine import RUNNER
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


def silence_passes(output):
    return solved({"log_parser": "marked", "eval_type": "fail_only", "FAIL_TO_PASS": ["ok works"]}, output)


def test_failures_and_pending_specs():
    named = {test: status for test, status in RUNNER.parse(real("jasmine-3.99.0")).items() if status is not PASSED}
    assert named == {
        "cart breaks": FAILED,
        "cart #total() same name": FAILED,
        "cart #total() deep fails: badly": FAILED,
        "cart is skipped": SKIPPED,
    }


@pytest.mark.parametrize("run", ["clean", "crash", "quit", "focus", "hook"])
def test_only_a_whole_run_passes(run):
    assert silence_passes(real(f"jasmine-3.99.0-{run}")) is (run == "clean")


def test_every_failure_must_be_named():
    assert silence_passes(real("jasmine-3.99.0"))
    assert not silence_passes(real("jasmine-3.99.0").replace("1) cart breaks", ""))


def test_official_ids():
    for row, tests in official("marked"):
        assert solved(row, real("jasmine-3.99.0"))
        for test in tests:
            assert not solved(row, real("jasmine-3.99.0").replace("cart breaks", test)), test
