import pytest

from donegate.runners.base import Status
from donegate.runners.karma import RUNNER
from tests.runners.javascript import official, real, solved

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


def silence_passes(output):
    return solved({"log_parser": "chart_js", "eval_type": "fail_only", "FAIL_TO_PASS": ["ok works"]}, output)


def test_mocha_reporter():
    expected = {
        "stands alone": PASSED,
        "cart > adds": PASSED,
        "cart > breaks": FAILED,
        "cart > is skipped": SKIPPED,
        "cart > #total() > deep > fails: badly": FAILED,
        "cart > tax > same name": PASSED,
        "user > logs in": PASSED,
    }
    assert expected.items() <= RUNNER.parse(real("karma-6.4.4-mocha")).items()


def test_official_lists_file_a_suite_under_its_elder_sibling():
    expected = {"cart > #total() > are low": PASSED, "cart > logs in": PASSED}
    assert expected.items() <= RUNNER.parse(real("karma-6.4.4-mocha")).items()


@pytest.mark.parametrize("reporter", ["progress", "spec"])
def test_reporters_that_name_only_failures(reporter):
    failed = {test for test, status in RUNNER.parse(real(f"karma-6.4.4-{reporter}")).items() if status is FAILED}
    assert failed == {"cart breaks", "cart #total() same name", "cart #total() deep fails: badly"}


@pytest.mark.parametrize("run", ["clean", "crash", "hang"])
def test_only_a_whole_run_passes(run):
    assert silence_passes(real(f"karma-6.4.4-progress-{run}")) is (run == "clean")


def test_a_run_that_is_cut_off_or_leaves_a_failure_unnamed_does_not_pass():
    assert not silence_passes(real("karma-6.4.4-progress-clean").partition("Executed 2")[0])
    assert not silence_passes(real("karma-6.4.4-progress").replace("cart breaks FAILED", ""))


def test_chrome_decides_among_several_browsers():
    firefox = "Firefox 99.0 (Linux x86_64) ok works FAILED\nFirefox 99.0 (Linux x86_64): Executed 2 of 2 (1 FAILED)\n"
    assert not silence_passes(firefox)
    assert silence_passes(firefox + real("karma-6.4.4-progress-clean"))


def test_official_ids_of_failures():
    for row, tests in official("chart_js"):
        assert solved(row, real("karma-6.4.4-progress"))
        for test in tests:
            assert not solved(row, real("karma-6.4.4-progress").replace("cart breaks ", test)), test


def test_official_ids_in_an_outline():
    for row, tests in official("karma"):
        output = ""
        for test in tests:
            *suites, title = test.split(" > ")
            output += "".join(f"{'  ' * depth}{line}\n" for depth, line in enumerate([*suites, f"✔ {title}"], 1))
        assert solved(row, f"{output}\nSUMMARY:\n"), row["instance_id"]
        assert not solved(row, f"{output.replace('✔', '✖', 1)}{output}\nSUMMARY:\n")
