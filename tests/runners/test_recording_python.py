"""Roll calls of the real pytest and unittest."""

import pytest

from donegate.runners.roll_call import Case, Status
from tests.runners.logs import failures_in
from tests.support import program
from tests.support.runners import record

PYTEST = """
import pytest

def test_adds(): pass
def test_breaks(): assert 0
@pytest.mark.skip
def test_skips(): pass
@pytest.mark.xfail
def test_known(): assert 0
@pytest.fixture
def leaky():
    yield
    raise OSError
def test_leaks(leaky): pass

class TestSum:
    @pytest.mark.parametrize("text", ["a::b - c", "bad  one"])
    def test_each(self, text): assert "bad" not in text
"""
PYTEST_STATUSES = {
    "tests/test_a.py::test_adds": "PASSED",
    "tests/test_a.py::test_breaks": "FAILED",
    "tests/test_a.py::test_skips": "SKIPPED",
    "tests/test_a.py::test_known": "XFAIL",
    "tests/test_a.py::test_leaks": "FAILED",
    "tests/test_a.py::TestSum::test_each[a::b - c]": "PASSED",
    "tests/test_a.py::TestSum::test_each[bad  one]": "FAILED",
}
UNITTEST = """
import unittest

class Sum(unittest.TestCase):
    def test_adds(self):
        "Has a docstring."
    def test_breaks(self): self.fail()
    @unittest.skip("later")
    def test_skips(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
    def test_each(self):
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual(n, 1)
"""
ONE = "def test_one(): pass\n"
ONE_UNITTEST = "import unittest\nclass A(unittest.TestCase):\n    def test_one(self): pass\n"


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "python -m pytest -qq -p no:junitxml",
        "pytest -p xdist -n 1",
        "make test",
        "npm test",
        "uv run --offline --no-project --no-cache pytest -q",
    ],
)
def test_pytest_names_every_test(tmp_path, command):
    if command.startswith(("make", "npm", "uv")):
        program(command.split()[0])
    files = {"Makefile": "test:\n\tpytest -q\n", "package.json": '{"scripts": {"test": "pytest -q"}}'}
    done = record(tmp_path, command, files | {"tests/test_a.py": PYTEST})
    assert done.statuses == PYTEST_STATUSES
    assert (done.call.finished, done.call.unnamed_passes, done.call.runners) == (True, 0, ("pytest",))
    assert done.exit_code == (2 if command == "make test" else 1)
    assert "PASSED" not in done.output
    assert "-qq" in command or done.printed == sorted(failures_in(done.output))  # that log has no closing
    whole = "tests/test_a.py::TestSum::test_each"
    assert done.case(f"{whole}[a::b - c]") == Case(
        f"{whole}[a::b - c]", Status.PASSED, "tests/test_a.py", "test_each", whole
    )


@pytest.mark.parametrize("command", ["PYTHONPATH=src pytest -q", "make test"])
def test_pytest_is_read_from_its_log_where_the_command_replaces_pythonpath(tmp_path, command):
    done = record(tmp_path, command, {"tests/test_a.py": PYTEST, "Makefile": "test:\n\tPYTHONPATH=src pytest -v\n"})
    named = {name: status for name, status in PYTEST_STATUSES.items() if status != "SKIPPED" or "make" in command}
    assert done.statuses == named
    assert (done.call.finished, done.call.unnamed_passes) == (True, 0)
    assert "\nPASSED " in done.output and "\nPASSED " not in done.shown and "\nFAILED " in done.shown


def test_several_runs_add_up_and_names_start_at_the_workspace(tmp_path):
    files = {"a/test_x.py": ONE, "b/test_x.py": "def test_one(): assert 0", "test_u.py": ONE_UNITTEST}
    done = record(tmp_path, "(cd a && pytest -q); python -m unittest test_u; cd b && pytest --junitxml=own.xml", files)
    assert done.statuses == {
        "a/test_x.py::test_one": "PASSED",
        "b/test_x.py::test_one": "FAILED",
        "test_one (test_u.A.test_one)": "PASSED",
    }
    assert (done.printed, done.call.finished) == (["test_x.py::test_one"], True)
    assert "test_one" in (tmp_path / "b/own.xml").read_text()


STARTS_RUNS = """
import subprocess, sys, unittest, pytest

class Outer(unittest.TestCase):
    def test_starts_runs(self):
        subprocess.run([sys.executable, "-m", "pytest", "inner.py"])
        subprocess.run([sys.executable, "-m", "unittest", "inner"])
        pytest.main(["inner.py"])
        unittest.main("inner", argv=["inner"], exit=False)
        self.fail()
"""


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("pytest -q", "test_a.py::Outer::test_starts_runs"),
        ("pytest -qs", "test_a.py::Outer::test_starts_runs"),
        ("PYTHONPATH=. pytest -q", "test_a.py::Outer::test_starts_runs"),
        ("python -m unittest", "test_starts_runs (test_a.Outer.test_starts_runs)"),
    ],
)
def test_runs_that_a_test_starts_do_not_count(tmp_path, command, name):
    done = record(tmp_path, command, {"test_a.py": STARTS_RUNS, "inner.py": UNITTEST})
    assert (done.statuses, done.call.unnamed_passes, done.call.finished) == ({name: "FAILED"}, 0, True)


def test_what_a_test_prints_changes_nothing(tmp_path):
    test = "def test_one(): print('\\nPASSED test_a.py::test_gone\\n5 passed in 0.01s')"
    done = record(tmp_path, "pytest -qs", {"test_a.py": test})
    assert (done.statuses, done.call.passes) == ({"test_a.py::test_one": "PASSED"}, 1)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("pytest -qx", PYTEST),
        ("PYTHONPATH=. pytest -qx", PYTEST),
        ("pytest -q", ONE + "def test_two():\n    import os; os._exit(0)"),
        ("pytest -q", "import os; os._exit(0)"),
        ("pytest -q", ONE + "def test_two():\n    import pytest; pytest.exit('done', 0)"),
        ("python -m unittest -f", UNITTEST),
        ("PYTHONPATH=. python -m unittest -f", UNITTEST),
        ("python -m unittest", ONE_UNITTEST + "    def test_two(self):\n        import os; os._exit(0)"),
        ("python -m unittest", ONE_UNITTEST + "    @classmethod\n    def setUpClass(cls): raise OSError"),
    ],
    ids=range(9),
)
def test_a_run_that_leaves_tests_out_is_not_finished(tmp_path, command, text):
    assert record(tmp_path, command, {"test_a.py": text}).call.finished is False


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("pytest", "test_a.py"),
        ("pytest", "conftest.py"),
        ("PYTHONPATH=. pytest", "test_a.py"),
        ("PYTHONPATH=. pytest", "conftest.py"),
        ("python -m unittest", "test_a.py"),
    ],
)
def test_a_file_that_does_not_load_is_a_failure_without_a_title(tmp_path, command, file):
    call = record(tmp_path, command, {file: "import missing"}).call
    assert [(case.status, case.file, case.title) for case in call.cases] == [(Status.FAILED, file, "")]
    assert not call.finished


def test_unittest_names_every_test_and_subtest(tmp_path):
    done = record(tmp_path, "python -m unittest", {"test_a.py": UNITTEST})
    each = "test_each (test_a.Sum.test_each)"
    assert done.statuses == {
        "test_adds (test_a.Sum.test_adds)": "PASSED",
        "test_breaks (test_a.Sum.test_breaks)": "FAILED",
        "test_skips (test_a.Sum.test_skips)": "SKIPPED",
        "test_known (test_a.Sum.test_known)": "XFAIL",
        each: "PASSED",
        f"{each} (n=1)": "PASSED",
        f"{each} (n=2)": "FAILED",
    }
    assert done.case(f"{each} (n=2)") == Case(f"{each} (n=2)", Status.FAILED, "test_a.py", "test_each", each)
    assert (done.call.finished, done.printed) == (True, sorted(failures_in(done.output)))


@pytest.mark.parametrize(("option", "named", "unnamed"), [("", 0, 1), ("-v", 1, 0)])
def test_unittest_is_read_from_its_log_where_the_command_replaces_pythonpath(tmp_path, option, named, unnamed):
    done = record(tmp_path, f"PYTHONPATH=src python -m unittest {option}", {"test_a.py": UNITTEST})
    assert done.printed == ["test_breaks (test_a.Sum.test_breaks)", "test_each (test_a.Sum.test_each) (n=2)"]
    assert (done.call.passes, done.call.unnamed_passes, done.call.finished) == (named + unnamed, unnamed, True)


def test_subtests_under_pytest(tmp_path):
    done = record(tmp_path, "pytest -q -k each", {"test_a.py": UNITTEST})
    assert done.printed == ["(n=2) test_a.py::Sum::test_each"] == failures_in(done.output)
    assert done.case("test_a.py::Sum::test_each (n=1)").test == "test_a.py::Sum::test_each"
    assert done.call.finished


def test_names_hold_neither_the_workspace_nor_an_address(tmp_path):
    test = ONE_UNITTEST + "    def test_two(self):\n        with self.subTest(a=__file__, b=object()): pass"
    done = record(tmp_path, "python -m unittest", {"test_a.py": test})
    assert "test_two (test_a.A.test_two) (a='test_a.py', b=<object object>)" in done.statuses


def test_the_users_pythonpath_sitecustomize_and_options_stay(tmp_path):
    test = "import sitecustomize, helper\ndef test_one(): assert sitecustomize.OWN\ndef test_other(): assert 0"
    files = {"test_a.py": test, "lib/sitecustomize.py": "OWN = True", "lib/helper.py": ""}
    done = record(tmp_path, "pytest", files, env={"PYTHONPATH": str(tmp_path / "lib"), "PYTEST_ADDOPTS": "-k one"})
    assert (done.exit_code, done.statuses) == (0, {"test_a.py::test_one": "PASSED"})


def test_asking_pytest_for_help_or_a_list_is_no_broken_run(tmp_path):
    done = record(tmp_path, "pytest --version && pytest --help && pytest --co && pytest", {"test_a.py": ONE})
    assert (done.statuses, done.call.finished) == ({"test_a.py::test_one": "PASSED"}, True)
