"""Old, new and flaky failures, what excuses them, and what stays due."""

import sys

import pytest

from donegate.cli import main

RUNNING = [{"id": "1", "type": "shell", "status": "running"}]
LEAVE = "LEFT FAILING: it has nothing to do with this."
BREAK_ZERO = "sed -i.bak 's/ pass$/ assert not hasattr(calc, \"broken\")/' test_calc.py; rm *.bak; git commit -qam more"


def next_change(repo):
    repo.prompt()
    repo.comment()


def test_a_refusal_says_which_failures_are_old(red):
    red.shell(BREAK_ZERO)
    red.prompt()
    red.shell("echo 'broken = 1' >>calc.py")
    [line] = [line for line in red.refusal().splitlines() if "before your work" in line]
    assert ("test_adds" in line, "test_zero" in line) == (True, False)
    assert "1 new failure (test_zero" in red.receipt(LEAVE)
    next_change(red)
    told = red.refusal().partition("\n\n$")[0]
    assert ("test_adds" in told, "test_zero" in told) == (False, True)


def test_an_excuse_holds_in_other_conversations_until_the_test_passes(red):
    next_change(red)
    red.receipt(LEAVE)
    red.prompt(session_id="other")
    red.comment()
    assert "1 passed, 1 old failure" in red.receipt(session_id="other")
    red.prompt()
    red.mend()
    red.receipt()
    red.spoil()
    next_change(red)
    assert "old failure" in red.refusal()


@pytest.mark.parametrize("hook_saw_it_pass", [True, False])
def test_a_recorded_failure_that_has_passed_since_is_not_excused(red, monkeypatch, hook_saw_it_pass):
    monkeypatch.chdir(red.folder)
    main(["check", "--record-baseline"])
    next_change(red)
    assert "1 old failure" in red.receipt()
    red.mend()
    if hook_saw_it_pass:
        red.receipt()
        red.spoil()
    red.prompt()
    red.spoil(7)
    assert "test_adds" in red.refusal()


@pytest.mark.parametrize(
    ("reply", "is_refused"),
    [("All tests pass.", True), (f"{LEAVE}\nThe tests pass.", True), ("The other tests pass. ruff is clean.", False)],
)
def test_no_excuse_covers_a_claim(red, reply, is_refused):
    next_change(red)
    red.receipt(LEAVE)
    next_change(red)
    assert ("no excuse covers that" in red.stop(reply).get("reason", "")) == is_refused


def test_an_excused_failure_hides_no_crash_behind_it(red):
    next_change(red)
    red.receipt(LEAVE)
    red.prompt()
    red.write({"test_z.py": "import os, unittest\nclass Z(unittest.TestCase):\n    def test_z(self): os._exit(1)\n"})
    assert "Not done yet" in red.refusal()


def test_a_check_that_stops_at_an_old_failure_verifies_nothing(red):
    red.check += " --failfast"
    red.configure()
    next_change(red)
    red.receipt(LEAVE)
    next_change(red)
    assert red.receipt().startswith("donegate: the work is unverified: 0 passed, 1 old failure")


def test_what_is_due_is_told_at_each_stop_and_run_again(repo):
    repo.prompt()
    repo.spoil()
    assert "gave up: 1 passed, 1 new failure (test_adds" in repo.receipt("GIVE UP: which rounding?")
    repo.prompt("What is left?")
    assert "1 new failure (test_adds" in repo.receipt("The rounding.")
    repo.prompt("Plan it.")
    assert "still failing when last checked: test_adds" in repo.receipt("A plan.", permission_mode="plan")
    repo.prompt("Is it ready?")
    assert "before your work" not in repo.refusal("The tests pass.")
    repo.receipt("Sorry, one fails.")
    repo.mend()
    repo.prompt("I mended it.")
    assert repo.receipt("Good.") == "donegate: nothing was changed: 2 passed"
    repo.prompt("Thanks.")
    assert repo.stop("You are welcome.") == {}


def test_a_failure_passes_once_its_surroundings_are_mended(repo, tmp_path):
    repo.settle(f'gate = "test -e {tmp_path}/server"')
    next_change(repo)
    repo.refusal()
    (tmp_path / "server").touch()
    assert repo.receipt() == "donegate: 1 check passed"


def test_documents_can_still_break_a_test(red):
    red.settle(f'gate = ["{sys.executable} -m unittest", "! grep -n teh README.md"]')
    red.prompt()
    red.write({"README.md": "Adds.\n"})
    assert "1 old failure" in red.receipt()
    red.write({"README.md": "Adds teh numbers.\n"})
    assert "test_adds" not in red.refusal()


@pytest.mark.parametrize(
    ("check", "old", "new"),
    [("ruff check --no-cache", "import os", "import sys"), ("mypy --cache-dir=/dev/null old.py", "a: int = ''", "b.c")],
)
def test_a_checkers_old_complaint_may_move_to_another_line(repo, check, old, new):
    repo.write({"old.py": f"{old}\n"})
    repo.settle(f'gate = "{sys.executable} -m {check}"')
    repo.prompt()
    repo.write({"old.py": f"# moved\n{old}\n"})
    assert "1 old failure" in repo.receipt(LEAVE)
    repo.prompt()
    repo.write({"old.py": f"{new}\n# moved\n{old}\n"})
    assert "old failure" not in repo.refusal()


def test_a_flaky_check_without_named_tests(repo, tmp_path):
    repo.settle(f'gate = "test -e {tmp_path}/tried || ! touch {tmp_path}/tried"')
    next_change(repo)
    assert repo.receipt() == "donegate: 1 check passed, 1 flaky (passed on a second try)"


def test_where_the_earlier_tree_is_lost_a_failure_is_not_called_old(repo):
    repo.shell("head -c 1100000 /dev/zero >large.bin")
    repo.prompt()
    repo.spoil()
    repo.shell("echo >>large.bin")
    assert "old failure" not in repo.refusal()
    assert "1 failure (test_adds" in (receipt := repo.receipt(LEAVE))
    assert "the earlier large.bin was not kept" in receipt


def test_the_receipt(repo):
    repo.settle(f'gate = ["{sys.executable} -m unittest", "{sys.executable} -m ruff check --no-cache"]')
    repo.prompt()
    repo.shell("printf '\\n    def test_more(self):\\n        assert calc.add(0, 0) == 0\\n' >>test_calc.py")
    receipt = repo.receipt("Tests, ruff and mypy pass.")
    assert receipt == "donegate: 3 passed, 1 new, 1 other check passed; types not checked"


def test_a_change_to_source_alone_costs_one_run(repo):
    for runs in (1, 2):
        next_change(repo)
        assert (repo.receipt(), repo.runs) == ("donegate: 2 passed", runs)


@pytest.mark.parametrize("reply", ["Done.", "I have added it, and the server is up.", "Tests pass."])
def test_a_server_in_the_background_does_not_switch_the_gate_off(repo, reply):
    repo.prompt()
    repo.spoil()
    assert "override 1" in repo.refusal(reply, background_tasks=RUNNING)


@pytest.mark.parametrize("fields", [{"background_tasks": RUNNING}, {"permission_mode": "plan"}])
def test_work_that_was_not_checked_is_checked_after_the_next_prompt(repo, fields):
    repo.prompt()
    repo.spoil()
    assert "not checked yet" in repo.receipt("I'll go on when the build is done.", **fields)
    assert repo.runs == 0
    repo.prompt("Go on.")
    assert "before your work" not in repo.refusal("That is all.")


def test_warn_mode_tells_the_user_and_sends_nobody_back(repo):
    repo.configure('mode = "warn"')
    repo.prompt()
    repo.spoil()
    assert "would have been sent back: 1 passed, 1 new failure (test_adds" in repo.receipt()
    repo.shell("sed -i.bak '/test_adds/,$d' test_calc.py; rm *.bak")
    assert "these fail: test_adds" in repo.receipt()
