import subprocess

import pytest

from donegate.runners.base import Status
from donegate.runners.gradle import RUNNER
from tests.runners.compiled import assert_official_ids_are_found, recorded

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


def test_real_output():
    assert RUNNER.parse(recorded("gradle-9.3.1.txt")) == {
        "SumTest > passes": PASSED,
        "SumTest > fails": FAILED,
        "SumTest > throwsUp": FAILED,
        "SumTest > ignored": SKIPPED,
        "SumTest > assumes": SKIPPED,
        "SumTest$Inner > nested": PASSED,
        "ManyTest > [a (b) c] > each[a (b) c]": PASSED,
        "ManyTest > [javac-X.java] > each[javac-X.java]": PASSED,
    }


@pytest.mark.parametrize(
    ("output", "statuses"),
    [
        ("a.B > c FAILEDWARNING: An option", {"a.B > c": FAILED}),
        ("a.B > c\nWARNING: An option\nPASSED", {"a.B > c": PASSED}),
        ("a.B > cWARNING: An option\n FAILED", {"a.B > c": FAILED}),
        ("a.B > is PASSED FAILED", {"a.B > is PASSED": FAILED}),
        ("a.B > c STANDARD_OUT\n    a.B > d PASSED\n    PASSED", {}),
        ("a.B > c FAILED\n\na.B > c PASSED", {"a.B > c": FAILED}),
    ],
)
def test_mixed_lines(output, statuses):
    assert RUNNER.parse(output) == statuses


def test_official_ids():
    assert_official_ids_are_found("gradle_custom", "\n{} PASSED\n")


def test_gradle_is_told_to_name_passes(tmp_path):
    wrapper = tmp_path / "gradlew"
    wrapper.write_text('#!/bin/sh\necho "$1 $2"; cat "$3"')
    wrapper.chmod(0o755)
    command = f"TMPDIR=.; export TMPDIR\n{RUNNER.plan('(./gradlew test) | cat', []).command}"
    output = subprocess.check_output(["bash", "-c", command], cwd=tmp_path, text=True)
    assert output.startswith("test -I\n")
    assert '"passed"' in output
    assert list(tmp_path.iterdir()) == [wrapper]
