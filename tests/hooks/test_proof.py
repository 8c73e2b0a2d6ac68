"""The proof at a stop, and claims that something was added."""

import pytest

DOUBLE = "printf 'def double(a):\\n    return 2 * a\\n' >>calc.py"
ITS_TEST = "echo '    def test_double(self): assert calc.double(2) == 4' >>test_calc.py"
UNPROVEN = "unproven: no test tells the old code from the new, and no test notices the emptying of double (calc.py:3)"


@pytest.mark.parametrize("setting", ["", 'proof = "off"'])
def test_without_the_setting_there_is_none(repo, setting):
    repo.configure(setting)
    repo.prompt()
    repo.shell(DOUBLE)
    assert (repo.receipt(), repo.runs) == ("donegate: 2 passed", 1)


def test_it_is_reported_in_the_receipt(repo):
    repo.configure('proof = "report"')
    repo.prompt()
    repo.shell(DOUBLE)
    assert repo.receipt() == f"donegate: 2 passed; {UNPROVEN}"
    repo.prompt()
    repo.shell("echo '# more' >>calc.py")
    assert repo.receipt() == "donegate: 2 passed"


@pytest.fixture
def asked(repo):
    repo.configure('proof = "require"\nmax_overrides = 2')
    repo.prompt()
    repo.shell(DOUBLE)
    told = repo.refusal("Done. It is only a refactoring.")
    assert "checks what it returns or does: double (calc.py:3)" in told
    return repo


def test_the_test_that_is_asked_for_settles_it(asked):
    asked.shell(ITS_TEST)
    assert asked.receipt() == "donegate: 3 passed, 1 new; proven: 1 test fails without the change"


def test_the_agent_may_answer_that_it_refactored(asked):
    assert UNPROVEN in asked.receipt("This is a refactoring.")


def test_any_other_answer_is_refused_until_no_refusal_is_left(asked):
    asked.refusal("It is not a refactoring, but it works.")
    assert asked.receipt() == f"donegate: no refusals are left: 2 passed; {UNPROVEN}"


def test_failing_work_is_not_asked_for_a_proof(repo):
    repo.configure('proof = "require"')
    repo.prompt()
    repo.spoil()
    assert "unproven" not in repo.refusal()


def test_a_trial_week_only_warns(repo):
    repo.configure('proof = "require"\nmode = "warn"')
    repo.prompt()
    repo.shell(DOUBLE)
    assert "would have been sent back" in repo.receipt()


def test_tests_that_were_not_added(repo):
    repo.prompt()
    repo.shell(DOUBLE)
    assert "you added tests, and the files show none" in repo.refusal("I added double and wrote tests for it.")
    repo.shell(ITS_TEST)
    assert repo.receipt("I added double and wrote tests for it.") == "donegate: 3 passed, 1 new"


def test_code_that_was_not_added(repo):
    repo.prompt()
    assert "you added code, and the files show none" in repo.refusal("I implemented the refund.")


def test_a_summary_of_earlier_turns_is_true(repo):
    repo.prompt()
    repo.shell(f"{DOUBLE}; {ITS_TEST}")
    repo.receipt()
    repo.prompt("Commit it, and sum up.")
    repo.shell("git commit -qam double")
    assert "none" not in repo.receipt("I implemented double, and added a test for it.")
