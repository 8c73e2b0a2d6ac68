import pytest

from donegate.runners import runner_named
from donegate.runners.base import Status

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status


@pytest.mark.parametrize(
    ("family", "output", "statuses"),
    [
        ("pytest", "PASSED t.py::a[x - y]", {"t.py::a[x - y]": PASSED}),
        ("pytest", "FAILED t.py::a[x - y] - assert [1] - 2", {"t.py::a[x - y]": FAILED}),
        ("pytest", "PASSED t.py::a\nERROR t.py::a - in teardown", {"t.py::a": FAILED}),
        ("pytest", "[gw1] [ 50%] PASSED t.py::a ", {"t.py::a": PASSED}),
        ("pytest", "t.py::a <- b.py PASSED  [100%]\nt.py::b xfail", {"t.py::a": PASSED, "t.py::b": XFAIL}),
        ("pytest", "PASSED t.py::C::a\nSUBFAILED(i=1) t.py::C::a - no", {"t.py::C::a": FAILED}),
        ("django", "a (m.C) ... noise\nmore ... ok\nERROR", {"a (m.C)": FAILED, "more": PASSED}),
        ("django", "a (m.C) ... ok\nskipped 'why'", {"a (m.C)": SKIPPED}),
        ("django", "a (m.C)\nOne ... two. ... ok", {"a (m.C)": PASSED, "One ... two.": PASSED}),
        ("django", "a (m.C) ... expected failure\nRan 1 test in 1s\nERROR", {"a (m.C)": XFAIL}),
        ("django", "a (m.C) ... \nRan 1 test in 1s\n\nOK", {}),
        ("django", "a (m.C.a) ... \n  a (m.C.a) (i=1) ... FAIL", {"a (m.C.a)": FAILED}),
        (
            "django",
            "a (m.C)\nDoc ... b (m.C) ... c (m.C)\nMore ... ok\nFAIL: a (m.C) (i=1)\nERROR: b (m.C) [x]",
            {"a (m.C)": FAILED, "Doc": FAILED, "b (m.C)": FAILED, "c (m.C)": PASSED, "More": PASSED},
        ),
        ("sympy", "test_a noise\nok\ntest_b X   [OK]\n", {"test_a": PASSED, "test_b": XPASS}),
        ("sympy", "test_a ok\nf\ntest_b numpy is missing s", {"test_a": XFAIL, "test_b": SKIPPED}),
        ("sympy", "test_a ok\n____ sympy/test_x.py:test_a ____\n", {"test_a": FAILED}),
    ],
)
def test_parse(family, output, statuses):
    assert runner_named(family).parse(output) == statuses


@pytest.mark.parametrize(
    ("family", "printed", "listed"),
    [
        ("pytest", "t.py::a[/tmp/x/f.py]", "t.py::a[/f.py]"),
        ("pytest", "t.py::a[MouseButton.LEFT]", "t.py::a[1]"),
        ("pytest", "t.py::C::()::a", "t.py::C::a"),
        ("django", "a (m.C)", "a (m.C.a)"),
        ("django", "a (m.C.a)", "a (m.C)"),
    ],
)
def test_spellings(family, printed, listed):
    assert listed in runner_named(family).spellings(printed)


@pytest.mark.parametrize(
    ("family", "command", "planned"),
    [
        ("pytest", "pip install pytest && pytest -x >o", "pip install pytest && pytest -x -rA --maxfail=0 >o"),
        ("pytest", "echo 'a; pytest'; A=1 bin/pytest", "echo 'a; pytest'; A=1 bin/pytest -rA --maxfail=0"),
        ("pytest", "pytest \\\n t | tee o && ls", "pytest \\\n t -rA --maxfail=0 | tee o ; ls"),
        ("pytest", "tox -epy -- t.py", "tox -epy -- t.py -rA --maxfail=0"),
        ("django", "tests/runtests.py a", "tests/runtests.py a --verbosity 2 --parallel 1"),
        ("django", "./manage.py test -v2", "./manage.py test -v2"),
        ("sympy", "bin/test -C", "bin/test -C --verbose"),
    ],
)
def test_commands_are_made_to_name_each_test(family, command, planned):
    assert runner_named(family).plan(command, []).command == planned


@pytest.mark.parametrize(
    ("family", "command", "tests"),
    [
        ("pytest", "make test", ["a.py::test_a", "b.py::test_b"]),
        ("pytest", "set -e\npytest a.py\npytest b.py", ["a.py::test_a", "b.py::test_b"]),
        ("pytest", "pytest --doctest-modules", ["lib.py::lib"]),
        ("django", "python -m unittest -f", ["test_a (m.C)"]),
    ],
)
def test_no_canary_where_it_could_fail_honest_work(family, command, tests):
    assert runner_named(family).plan(command, tests).canary is None
