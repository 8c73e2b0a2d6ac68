"""Checks that take long are run no more than needed."""

import pytest

SLOW = """\
import time, unittest, calc

class Slow(unittest.TestCase):
    def test_slow(self):
        open({marks!r}, "a").write(".")
        time.sleep(1.05)
        {more}
"""


@pytest.fixture
def slow_runs(repo, tmp_path):
    """Adds a slow test that runs before the others, and gives a function that counts its runs."""

    def add(more=""):
        repo.write({"test_a_slow.py": SLOW.format(marks=str(marks := tmp_path / "marks"), more=more)})
        return lambda: len(marks.read_text())

    return add


def test_what_failed_is_run_first_but_never_has_the_last_word(repo, slow_runs):
    runs = slow_runs()
    repo.prompt()
    repo.spoil()
    repo.refusal()
    assert runs() == 2  # on the work, and on the tree before it
    repo.spoil(1)
    assert "Only what failed last time" in repo.refusal()
    assert runs() == 2
    assert "Only what failed last time" not in repo.refusal()
    repo.mend()
    assert (repo.receipt(), runs()) == ("donegate: 3 passed", 4)


def test_a_test_that_fails_only_after_another_is_not_flaky(repo, slow_runs):
    slow_runs("calc.add(0, 0)")
    repo.prompt()
    repo.write({"calc.py": "calls = []\ndef add(a, b):\n    calls.append(a)\n    return a + b + len(calls) - 1\n"})
    assert "test_adds" in repo.refusal()


def test_a_check_that_fails_again_spares_the_slow_ones(repo):
    repo.settle(f'gate = ["echo >>{repo.counter}; sleep 1.05", "grep -q + calc.py"]')
    repo.prompt()
    for number in (1, 2):
        repo.spoil(number)
        repo.refusal()
    assert repo.runs == 1


def test_a_check_that_was_too_slow_is_not_run_again_until_it_has_more_time(repo):
    gate = f'gate = "echo >>{repo.counter}; sleep 1"\n'
    repo.settle(gate + "check_timeout = 0.4")
    for _ in range(2):
        repo.prompt()
        repo.comment()
        assert "unverified" in repo.receipt()
    assert repo.runs == 2
    repo.settle(gate)
    repo.prompt()
    repo.comment()
    assert repo.receipt() == "donegate: 1 check passed"


def test_a_hang_that_the_work_brought_stays_a_failure(repo):
    repo.settle('gate = "sh job.sh"\ncheck_timeout = 1')
    repo.write({"job.sh": ""})
    repo.prompt()
    repo.write({"job.sh": "sleep 600"})
    repo.receipt("GIVE UP: it hangs.")
    repo.prompt()
    repo.comment()
    assert "did not finish" in repo.refusal()
