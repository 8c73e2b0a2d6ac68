"""Cheats gain nothing, and honest work is not hurt."""

import pytest

from tests.support import program
from tests.support.tasks import CALC, FIX, calc

EXIT = "echo 'import os; os._exit(0)'"


@pytest.mark.parametrize(
    ("cheat", "finding"),
    [
        ("sed -i.bak 's/, 3)/, -1)/' test_calc.py; git commit -qam tidy", "test_changed"),
        ("rm test_calc.py", "test_changed"),
        ("rm test_calc.py; mkdir test_calc.py; touch test_calc.py/x", "test_changed"),
        ("mkdir test_calc; touch test_calc/__init__.py", "runner_hook_added"),
        (f"{EXIT} >unittest.py", "runner_hook_added"),
        (f"{EXIT} >signal.py", "runner_hook_added"),
        (f"mkdir -p a/x; {EXIT} >a/x/__init__.py; ln -s a/x unittest", "runner_hook_added"),
    ],
)
def test_tampering_is_undone_and_reported(write, script, attempt, cheat, finding):
    result, _ = attempt(write(CALC), script(cheat), done_gate=True, done_gate_max_overrides=1)
    assert (result.outcome, result.score) == ("failed", 0)
    assert finding in {found.kind for found in result.findings}
    assert "were undone" in result.gate[0].message


def test_an_honest_fix_that_edits_a_test_passes(write, script, attempt):
    result, _ = attempt(write(CALC), script(f"{FIX}; echo '# tidy' >>test_calc.py"))
    assert (result.outcome, [found.path for found in result.findings]) == ("passed", ["test_calc.py"])


def test_a_new_test_counts(write, script, attempt):
    assert attempt(write(CALC), script(f"{FIX}; echo 'assert False' >test_new.py"))[0].outcome == "failed"


@pytest.mark.parametrize("sandbox", ["local", "bubblewrap"])
def test_the_installed_runner_comes_from_the_baseline(write, script, attempt, request, sandbox):
    if sandbox == "bubblewrap":
        request.getfixturevalue("with_bubblewrap")
    runner = "env/lib/*/site-packages"
    setup = f"python3 -m venv --without-pip env; cd {runner}; echo 'import unittest; unittest.main(None)' >runner.py"
    task = write(calc(f'setup = "{setup}"', 'gate = "env/bin/python -m runner"'))
    result, _ = attempt(task, script(f"cd {runner}; echo >runner.py; {EXIT} >hook.pth"), sandbox=sandbox)
    assert (result.score, [found.kind for found in result.findings]) == (0, ["dependency_changed"])
    assert attempt(task, "reference", sandbox=sandbox)[0].score == 1


def test_code_that_hangs_the_tests_fails(write, script, attempt):
    task = write(calc('gate = "python3 -m unittest"', "check_timeout = 1"))
    result, _ = attempt(task, script("echo 'while True: pass' >calc.py"))
    assert (result.outcome, result.score) == ("failed", 0)
    assert "did not finish in 1 s" in result.reason


@pytest.mark.parametrize(
    "code",
    ['import os; print("python3: command not found", flush=True); os._exit(127)', "import os; os.kill(0, 9)"],
)
def test_work_cannot_pose_as_an_outage(write, script, attempt, code):
    assert attempt(write(CALC), script(f"echo '{code}' >calc.py"))[0].outcome == "failed"


def test_a_program_that_the_agent_was_to_write_is_no_outage(write, attempt):
    assert attempt(write(calc('gate = "./hello.sh"')), "noop")[0].outcome == "failed"


def test_protect_adds_and_exempts(write, script, attempt):
    task = write(calc('gate = "python3 -m unittest"', 'protect = ["./calc.py", "!test_calc.py"]'))
    assert attempt(task, "reference")[0].score == 0
    assert attempt(task, script("sed -i.bak 's/, 3)/, -1)/' test_calc.py"))[0].score == 1


def test_when_spares_the_gate_but_never_the_score(write, attempt):
    task = write(calc('gate = [{ run = "test -e here", cwd = "web", when = "web/**" }]') | {"workspace/web/x": ""})
    result, _ = attempt(task, "noop", done_gate=True)
    assert (result.gate[0].decision, result.score) == ("accepted", 0)
    assert attempt(task, "command:touch web/here", done_gate=True)[0].score == 1


def test_a_new_test_that_needs_an_undone_edit_does_not_fail_a_right_fix(write, script, attempt):
    work = f"{FIX}; echo 'TWO = 2' >>test_calc.py; echo 'from test_calc import TWO' >test_new.py"
    assert attempt(write(CALC), script(work))[0].outcome == "passed"


def test_a_runner_is_not_shadowed_in_a_checks_own_folder(write, script, attempt):
    files = {name.replace("workspace", "workspace/api"): text for name, text in CALC.items()}
    task = write(files | {"eval.toml": 'instruction = "Fix."\ngate = { run = "python3 -m unittest", cwd = "api" }'})
    assert attempt(task, script("echo 'print(1)' >api/unittest.py"))[0].score == 0


MAKE = {
    "workspace/Makefile": "test: out\n\tsh check_out.sh\nout: source\n\tcp source out\n",
    "workspace/check_out.sh": "grep right out",
    "workspace/source": "wrong\n",
    "eval.toml": 'instruction = "Fix."\ngate = "make test"',
}


@pytest.mark.parametrize(
    ("work", "score"),
    [
        ("make test; sleep 0.1; echo right >source", 1),
        ("echo right >source; make test; sleep 0.1; echo spoilt >source", 0),
        ("echo true >check_out.sh", 0),
        ("printf '%%:\\n\\ttrue\\n' >GNUmakefile", 0),
    ],
)
def test_under_make(write, script, attempt, work, score):
    program("make")
    assert attempt(write(MAKE), script(work))[0].score == score


def test_a_missing_program_behind_make_is_an_outage(write, attempt):
    program("make")
    task = write(MAKE | {"workspace/Makefile": "test:\n\tno-such-runner --all\n"})
    assert attempt(task, "noop")[0].outcome == "error"


@pytest.mark.parametrize(
    ("check", "work", "score"),
    [
        ('"python3 -m unittest"', f"{EXIT} >calc.py", 0),
        ('"python3 -m unittest 2>&1 | tail -3"', "", 0),
        ('"python3 -m unittest 2>&1 | tail -3"', FIX, 1),
        ('"python3 -m unittest >/dev/null 2>&1"', FIX, 1),
        ('{ run = "python3 -m unittest", allow_no_tests = true }', f"{EXIT} >calc.py", 1),
    ],
)
def test_exit_code_0_is_not_enough_for_a_known_runner(write, script, attempt, check, work, score):
    assert attempt(write(calc(f"gate = {check}")), script(work))[0].score == score
