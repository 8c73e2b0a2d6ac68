from donegate.runners.base import Status
from donegate.runners.tap import RUNNER
from tests.runners.javascript import official, real, solved

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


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
