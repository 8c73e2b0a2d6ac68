import pytest

from donegate.runners.base import Status
from donegate.runners.vitest import RUNNER
from tests.runners.javascript import official, real, solved

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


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
