import pytest

from donegate.judge.check import Check
from donegate.judge.reach import Reach
from donegate.judge.results import UNNAMED, Result
from donegate.judge.running import CheckRun
from donegate.runners.roll_call import Case, RollCall, Status
from donegate.sandboxes.protocol import Completed


def failing(output, folder):
    run = CheckRun(Check(run="./lint"), Reach(), Completed(1, output.replace("HERE", folder)), "failed")
    return Result.of(run, folder, 0).failing.keys()


@pytest.mark.parametrize(
    ("before", "now", "is_old"),
    [
        ("a.py:1:# TODO", "a.py:7:# TODO", True),
        ("HERE/a.c(3,4): bad\nfailed in 0.5s", "HERE/a.c(9,4): bad\nfailed in 1.25s", True),
        ("would reformat a.py\n10 files left unchanged", "would reformat a.py\n11 files left unchanged", True),
        ("FAIL one", "ok tests/new.sh\nFAIL one", True),
        ("3 tests failed", "2 tests failed", True),
        ("3 tests failed", "4 tests failed", False),
        ("a.py:1:# TODO", "a.py:1:# TODO\na.py:2:# TODO", False),
        ("a.py:1:# TODO", "a.py:1:# TODO\nMakefile:2:# ok", False),
        ("FAIL case 3", "FAIL case 4", False),
        ("a.go", "a.go\nb.go", False),
    ],
)
def test_the_complaints_of_a_program_that_we_do_not_know(before, now, is_old):
    assert (failing(now, "/home/project") <= failing(before, "/cache/project")) == is_old


def result(failed="", passed="", more=()):
    cases = [Case(name, Status.FAILED) for name in failed] + [Case(name, Status.PASSED) for name in passed]
    return Result("failed" if failed else "", {name: name for name in (*failed, *more)}, RollCall(tuple(cases)))


@pytest.mark.parametrize(
    ("first", "second", "left", "flaky"),
    [
        (result("a", "b"), result("", "ab"), "", "a"),
        (result("ab"), result("a", "b"), "a", "b"),
        (result("a", "b"), result("b", "a"), "", "ab"),
        (result("a"), result("b"), "b", ""),  # a name with a random number in it
        (result("ab"), result("a", more=[UNNAMED]), "ab", ""),
    ],
)
def test_a_test_is_flaky_only_if_it_is_seen_to_pass(first, second, left, flaky):
    both = first.with_second_try(second)
    assert ("".join(both.failing), "".join(both.flaky), bool(both.failure)) == (left, flaky, bool(left))
