import re

import pytest

from donegate.runners.base import Status
from donegate.runners.mocha import RUNNER
from tests.runners.javascript import official, real, solved

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


def silence_passes(output):
    return solved({"log_parser": "p5js", "eval_type": "fail_only", "FAIL_TO_PASS": ["ok:works"]}, output)


def test_spec_reporter():
    expected = {
        "stands alone": PASSED,
        "cart:is slow": PASSED,
        "cart adds": PASSED,
        "cart:is skipped": SKIPPED,
        "cart:breaks": FAILED,
        "cart:#total():deep:fails: badly": FAILED,
        "cart:#total():takes O(1): café #2": PASSED,
    }
    assert expected.items() <= RUNNER.parse(real("mocha-10.8.2-spec")).items()


def test_dot_reporter():
    expected = {"cart:breaks": FAILED, "cart:#total():same name": FAILED}
    assert expected.items() <= RUNNER.parse(real("mocha-10.8.2-dot")).items()


@pytest.mark.parametrize("run", ["clean", "dot", "quit", "hook"])
def test_only_a_whole_run_passes(run):
    assert silence_passes(real(f"mocha-10.8.2-{run}")) is (run in ("clean", "dot"))


def test_every_run_must_end():
    clean, task = real("mocha-10.8.2-clean"), 'Running "mochaChrome:test" (mochaChrome) task\n'
    assert silence_passes(task + clean + task + clean)
    assert not silence_passes(task + "Warning: no browser. Used --force, continuing.\n" + task + clean)
    assert not silence_passes(clean + real("mocha-10.8.2-quit"))


def test_every_failure_must_be_named():
    assert not silence_passes(real("mocha-10.8.2-dot").partition("  3) cart")[0])


def test_official_ids():
    for row, tests in official("p5js"):
        assert solved(row, real("mocha-10.8.2-spec"))
        tests = [test for test in tests if '" hook' not in test]  # a failed hook voids the run
        output = f"  0 passing (1s)\n  {len(tests)} failing\n"
        for number, test in enumerate(tests, 1):
            first, *rest = re.split(r":(?! )", test)
            titles = "".join(f"\n{' ' * (7 + 2 * depth)}{title}" for depth, title in enumerate(rest))
            output += f"\n  {number}) {first}{titles}:\n     Error: no\n"
        assert dict.fromkeys(tests, FAILED).items() <= RUNNER.parse(output).items(), row["instance_id"]
