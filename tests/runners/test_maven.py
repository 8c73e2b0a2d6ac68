import subprocess

import pytest

from donegate.runners.base import Status
from donegate.runners.maven import RUNNER
from donegate.swebench.recipes import scripted_recipe
from tests.runners.compiled import assert_official_ids_are_found, official_rows, recorded

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


_SUCCESS = "[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS\n"


@pytest.mark.parametrize("trace_comes_first", [False, True])
def test_real_output(trace_comes_first):
    lines = recorded("maven-3.8.7-surefire-2.22.3.txt").split("\n")
    if trace_comes_first:
        lines.sort(key=lambda line: not line.startswith("+"))
    statuses = RUNNER.parse("\n".join(lines))
    assert statuses["demo.SumTest#passes"] is statuses["ManyTest"] is PASSED
    assert statuses["demo.SumTest#ignored"] is SKIPPED
    assert statuses["demo.SumTest#fails"] is statuses["SumTest"] is FAILED
    assert "demo.SumTest#throwsUp" not in statuses  # behind the failure and an `&&`


def test_a_printed_success_and_an_ignored_failure():
    output = recorded("maven-3.8.7-surefire-3.2.5.txt")
    assert RUNNER.parse(output)["demo.SumTest#fails"] is FAILED
    assert RUNNER.parse(output[: output.rindex("+ mvn")]) == {"demo.SumTest#passes": PASSED}
    assert RUNNER.parse(output[output.index("<<< FAILURE") :])["SumTest#fails"] is FAILED


def test_tests_switched_off_and_a_compile_error():
    statuses = RUNNER.parse(recorded("maven-3.8.7-no-tests.txt"))
    assert statuses == {"demo.SumTest#fails": FAILED, "demo.SumTest#passes": FAILED}


def test_builds_that_do_not_match_the_calls():
    assert RUNNER.parse(f"+ mvn -Dtest=A\n+ mvn -Dtest=B\n{_SUCCESS}") == {}
    assert RUNNER.parse(f"+ mvn -Dtest=A\n{_SUCCESS}[INFO] BUILD FAILURE\n") == {"A": FAILED}


def test_official_ids():
    assert_official_ids_are_found("maven", f"+ mvnd test -B -Dtest={{}}\n{_SUCCESS}")


def test_official_commands_name_their_tests(tmp_path):
    for name in ("mvnd", "mvnw"):
        (tmp_path / name).write_text(f"#!/bin/sh\nprintf '{_SUCCESS}'")
        (tmp_path / name).chmod(0o755)
    for row in official_rows("maven"):
        command = RUNNER.plan(scripted_recipe(row["eval_script"]).command, []).command
        output = subprocess.check_output(["bash", "-c", f"exec 2>&1; PATH=.:$PATH\n{command}"], cwd=tmp_path, text=True)
        statuses = RUNNER.parse(output)
        assert {statuses.get(test) for test in row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]} == {PASSED}
