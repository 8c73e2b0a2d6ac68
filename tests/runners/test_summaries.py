import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.runners.logs import failures_in, roll_call, summary_of

OUTPUT = Path(__file__).parent / "output"
TESTS = """
import os, unittest

class Cart(unittest.TestCase):
    def test_adds(self): pass
    def test_breaks(self): self.fail()
    def test_raises(self): raise OSError
    @unittest.skip("later")
    def test_skips(self): pass

total: int = "none"
"""


class Told(NamedTuple):
    passed: bool | None = None
    tests_run: int | None = None
    finished: bool = False
    failing: list = []  # noqa: RUF012


def told(output):
    summary, call = summary_of(output), roll_call(output)
    return Told(summary.passed, summary.tests_run, bool(call and call.finished), failures_in(output))


def told_by(folder, *arguments, text=TESTS):
    (folder / "test_cart.py").write_text(text)
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=folder, capture_output=True, text=True)
    return told(done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("name", "passed", "tests_run", "finished", "failures", "first"),
    [
        ("bun-1.5.0", False, 2, True, 1, "cart > breaks"),
        ("cargo-1.95.0", False, 9, True, 2, "tests::fails"),
        ("cargo-1.95.0-compile-error", False, None, False, 1, "demo"),
        ("go-1.26.3", False, None, False, 7, "TestFail"),
        ("gradle-9.3.1", False, 6, True, 2, "SumTest > fails"),
        ("jest-29.7.0-files", False, 13, False, 4, "cart › breaks"),  # noqa: RUF001
        ("maven-3.8.7-no-tests", False, None, False, 1, "src/test/java/demo/Broken.java"),
        ("maven-3.8.7-surefire-3.2.5", False, 2, True, 1, "demo.SumTest.fails"),
        ("minitest-5.17.0", False, 6, True, 3, "TestCart#test_: A cart should break."),
        ("mocha-10.8.2-clean", True, 2, True, 0, None),
        ("mocha-10.8.2-hook", False, 2, False, 1, 'db "before all" hook for "reads"'),
        ("mocha-10.8.2-quit", None, None, False, 0, None),
        ("mocha-10.8.2-spec", False, 11, True, 3, "cart breaks"),
        ("node-20.20.2-tap", False, 2, True, 1, "breaks"),
        ("phpunit-9.6.7", False, 12, True, 5, "Shop Cart > Fails"),
        ("vitest-1.6.1", False, 13, False, 4, "test/broken.test.js"),
    ],
)
def test_recorded_output(name, passed, tests_run, finished, failures, first):
    summary = told((OUTPUT / f"{name}.txt").read_text())
    assert (summary.passed, summary.tests_run, summary.finished) == (passed, tests_run, finished)
    assert (len(summary.failing), next(iter(summary.failing), None)) == (failures, first)


def test_pytest(tmp_path):
    names = ["test_cart.py::Cart::test_breaks", "test_cart.py::Cart::test_raises"]
    assert told_by(tmp_path, "pytest", "--color=yes") == Told(False, 3, True, names)
    assert told_by(tmp_path, "pytest", "-q", "-k", "adds") == Told(True, 1, True, [])
    assert told_by(tmp_path, "pytest", "-k", "skips") == Told(None, 0, True, [])
    assert not told_by(tmp_path, "pytest", "-x").finished
    assert not told_by(tmp_path, "pytest", text="import missing").finished


def test_unittest(tmp_path):
    summary = told_by(tmp_path, "unittest")
    assert (summary.passed, summary.tests_run, summary.finished, len(summary.failing)) == (False, 3, True, 2)
    assert [name.split()[0] for name in summary.failing] == ["test_raises", "test_breaks"]
    assert not told_by(tmp_path, "unittest", text="import missing").finished


@pytest.mark.parametrize("arguments", [["mypy"], ["ruff", "check", "--select=F"]])
def test_names_stay_when_lines_move(tmp_path, arguments):
    before = told_by(tmp_path, *arguments, "test_cart.py")
    assert (before.passed, before.finished, len(before.failing)) == (False, True, 1)
    assert told_by(tmp_path, *arguments, "test_cart.py", text="\n\n" + TESTS) == before


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("ok  \ta\t0.1s\n?   \tb\t[no test files]", Told(True, None, True, [])),
        ("--- FAIL: TestA (0.00s)\nFAIL\nFAIL\ta\t0.1s\nFAIL", Told(False, None, True, ["TestA"])),
        ("--- FAIL: TestA (0.00s)\nFAIL\ta\t0.1s\nFAIL\tb\t0.1s\nFAIL", Told(False, None, False, ["TestA", "b"])),
        (" Test Files  1 failed (1)\n      Tests  1 failed | 1 passed (3)", Told(False, 2, False, [])),
        (" Test Files  1 passed (1)\n      Tests  2 passed | 1 todo (3)", Told(True, 2, True, [])),
        ("3 examples, 1 failure\n\nrspec ./a.rb:4 # adds", Told(False, 3, True, ["./a.rb adds"])),
        ("Ran 2 tests in 0.1s\n\nOK (expected failures=1)", Told(True, 2, True, [])),
        ("OK (3 tests, 4 assertions)", Told(True, 3, True, [])),
        ("Found 2 errors (2 fixed, 0 remaining).", Told(True, None, True, [])),
        (
            "a.ts(1,7): error TS2322: No.\n" * 2,
            Told(False, None, True, ["a.ts TS2322: No."] * 2),
        ),
        (
            "/a.js\n  1:7  error  Unused  no-unused-vars\n\n✖ 1 problem (1 error, 0 warnings)",
            Told(False, None, True, ["/a.js Unused no-unused-vars"]),
        ),
        ("All 3 tests passed, honestly", Told()),
    ],
)
def test_closing_lines(output, expected):
    assert told(output) == expected


def test_tape_failures_with_one_message_are_told_apart_by_their_tests():
    lines = ["TAP version 13", "# adds", "ok 1 should be truthy", "not ok 2 should be strictly equal", "# subtracts"]
    lines += ["noise", "not ok 3 should be strictly equal", "", "1..3", "# tests 3", "# pass  1", "# fail  2", ""]
    failing = ["adds should be strictly equal", "subtracts should be strictly equal"]
    assert list(told("\n".join(lines)).failing) == failing
