import pytest

from donegate.runners.base import Status
from donegate.runners.cargo import RUNNER
from tests.runners.compiled import assert_official_ids_are_found, recorded

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


@pytest.mark.parametrize("name", ["cargo-1.95.0.txt", "cargo-1.95.0-one-thread.txt"])
def test_real_output(name):
    assert RUNNER.parse(recorded(name)) == {
        "tests::passes": PASSED,
        "tests::fails": FAILED,
        "tests::ignored": SKIPPED,
        "tests::ignored_with_reason": SKIPPED,
        "tests::panics": PASSED,
        "tests::noisy": PASSED,
        "tests::noisy_failure": FAILED,
        "tests::glued": PASSED,
        "tests::deep::größe": PASSED,
        "outside": PASSED,
        "src/lib.rs - one (line 1)": PASSED,
    }


def test_compile_error():
    assert RUNNER.parse(recorded("cargo-1.95.0-compile-error.txt")) == {}


def test_official_ids():
    assert_official_ids_are_found("cargo", "test {} ... ok\n")


@pytest.mark.parametrize(
    ("command", "planned"),
    [("A=1 cargo test f5", "A=1 cargo test f5 --no-fail-fast"), ("cargo test -- a b", "cargo test -- a b")],
)
def test_later_programs_run_after_a_failure(command, planned):
    assert RUNNER.plan(command, []).command == planned
