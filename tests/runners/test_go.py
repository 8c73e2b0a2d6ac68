import pytest

from donegate.runners.base import Status
from donegate.runners.go import RUNNER
from tests.runners.compiled import assert_official_ids_are_found, recorded

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


def test_real_output():
    assert RUNNER.parse(recorded("go-1.26.3.txt")) == {
        "TestPass": PASSED,
        "TestFail": FAILED,
        "TestSkip": SKIPPED,
        "TestGlued": PASSED,
        "TestTwice": FAILED,  # it passes in a second package
        "TestLiar": FAILED,
        "TestExit": FAILED,
        "TestNested": FAILED,
        "TestNested/same": PASSED,
        "TestNested/same#01": FAILED,
        "TestNested/sum_(a)_[5m]": PASSED,
        "TestNested/sum_(a)_[5m]/é": PASSED,
    }


def test_official_ids():
    assert_official_ids_are_found("gotest", "=== RUN   {0}\n    --- PASS: {0} (0.01s)\n")


@pytest.mark.parametrize(
    ("command", "planned"),
    [("go test ./... | cat", "go test ./... -v | cat"), ("(go test -v .) | cat", "(go test -v .) | cat")],
)
def test_passes_are_named(command, planned):
    assert RUNNER.plan(command, []).command == planned
