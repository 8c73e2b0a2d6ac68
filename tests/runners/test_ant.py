from donegate.runners.ant import RUNNER
from donegate.runners.base import Status
from tests.runners.compiled import assert_official_ids_are_found, recorded

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


def test_real_output():
    assert RUNNER.parse(recorded("ant-1.10.13.txt")) == {
        "passes(demo.SumTest)": PASSED,
        "assumes(demo.SumTest)": PASSED,  # the formatter can't tell a skip from a pass
        "fails(demo.SumTest)": FAILED,
        "throwsUp(demo.SumTest)": FAILED,
        "nested(demo.SumTest$Inner)": PASSED,
        "each[a (b) c](demo.ManyTest)": PASSED,
        "each[javac-X.java](demo.ManyTest)": PASSED,
    }


def test_a_printed_pass_hides_no_failure():
    assert RUNNER.parse("    [junit] [PASS] a(B)[FAIL] a(B)\n    [junit] [PASS] a(B)") == {"a(B)": FAILED}


def test_official_ids():
    assert_official_ids_are_found("ant", "    [junit] [PASS] {}\n")
