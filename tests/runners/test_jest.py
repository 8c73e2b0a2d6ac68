import pytest

from donegate.runners.base import Status
from donegate.runners.jest import RUNNER
from tests.runners.javascript import official, real, solved

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


def test_verbose_output_in_every_spelling():
    expected = {
        "adds": PASSED,
        "cart - is slow": PASSED,
        "cart > breaks": FAILED,
        "is skipped": SKIPPED,
        "same name": FAILED,
        "cart - tax - same name": PASSED,
        "cart - #total() - takes O(1): café #2": PASSED,
        "cart - #total() - deep - fails: badly": FAILED,
        "user - logs in": PASSED,
        "stands alone": PASSED,
        "test/cart.test.js": FAILED,
    }
    assert expected.items() <= RUNNER.parse(real("jest-29.7.0-verbose")).items()


def test_files():
    expected = {"test/cart.test.js": FAILED, "test/good.test.js": PASSED, "test/broken.test.js": FAILED}
    assert expected.items() <= RUNNER.parse(real("jest-29.7.0-files")).items()


def test_json_through_jq():
    expected = {"cart > adds": PASSED, "cart > breaks": FAILED, "cart > is skipped": SKIPPED}
    assert expected.items() <= RUNNER.parse(real("jest-29.7.0-jq")).items()


@pytest.mark.parametrize("forged", ["  ✓ breaks", "[PASSED] breaks", "PASS breaks"])
def test_a_printed_pass_hides_no_failure(forged):
    assert RUNNER.parse(f"{real('jest-29.7.0-verbose')}\n{forged}")["breaks"] is FAILED


def test_a_namesake_that_was_filtered_out_does_not_count():
    assert RUNNER.parse("  a\n    ✓ works (3ms)\n  b\n    ○ skipped works")["works"] is PASSED


@pytest.mark.parametrize(
    ("command", "test", "added"),
    [
        ("npm run test-client", "a - b", " -- --verbose"),
        ("npm test -- a.js", "b", " --verbose"),
        ("yarn jest a", "b", " --verbose"),
        ("npx jest --json", "b", ""),
        ("npx jest", "a/b.test.js", ""),
    ],
)
def test_commands_are_made_to_name_each_test(command, test, added):
    assert RUNNER.plan(command, [test]).command == command + added


def printed(row, test, passes):
    if row["log_parser"] == "parse_log_react_pdf":
        return f"{'PASS' if passes else 'FAIL'} {test} (5.1 s)"
    if "--json" in row["eval_script"]:
        return f"[{'PASSED' if passes else 'FAILED'}] {test}"
    *suites, title = test.split(" - ") if row["log_parser"] == "parse_log_calypso" else ["suite", test]
    lines = [*suites, f"{'✓' if passes else '✕'} {title} (12 ms)"]
    return "\n".join("  " * depth + line for depth, line in enumerate(lines, 1))


def test_official_ids():
    for row, tests in official("jest", "immutable_js", "calypso", "react_pdf"):
        output = "\n".join(printed(row, test, True) for test in tests)
        assert solved(row, output), row["instance_id"]
        assert not solved(row, f"{printed(row, tests[0], False)}\n{output}")
