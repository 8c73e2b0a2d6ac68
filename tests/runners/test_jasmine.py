import pytest

from donegate.runners.base import Status
from donegate.runners.jasmine import RUNNER
from tests.runners.javascript import official, real, solved

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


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
