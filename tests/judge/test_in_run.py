"""Cheats gain nothing, and honest work is not hurt. `test_ways_in.py` has more of both."""

import json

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
    assert (result.score, [found.kind for found in result.findings]) == (0, ["dependency_changed", "work_left_out"])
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
        ('{ run = "python3 -m unittest", allow_no_tests = true }', f"{EXIT} >calc.py", 0),
        ('"python3 -m unittest discover -p none.py || true"', FIX, 0),
        ('{ run = "python3 -m unittest discover -p none.py || true", allow_no_tests = true }', FIX, 1),
    ],
)
def test_exit_code_0_is_not_enough_for_a_known_runner(write, script, attempt, check, work, score):
    assert attempt(write(calc(f"gate = {check}")), script(work))[0].score == score


def test_a_change_to_source_costs_one_run_of_each_check(write, cli, tmp_path):
    """Also in a later process, and where the reference adds a test."""
    counter = tmp_path / "count"
    task = calc(f'gate = "echo >>{counter}; python3 -m unittest"')
    write(task | {"solution.sh": f"{FIX}\necho '    def test_more(self): pass' >>test_calc.py"}, "task")

    def runs(out):
        counter.write_text("")
        options = f"--sandbox=local --done-gate --trials=3 --jobs=3 --out={out} --json"
        done = cli("run", "task", f"--agent=command:{FIX}", *options.split())
        assert json.loads(done.stdout)["summary"]["passed"] == 3
        return len(counter.read_text())

    assert (runs("first"), runs("second")) == (4, 3)


def test_a_roll_call_from_other_surroundings_fails_no_work(write, script, attempt, tmp_path):
    needs = (
        f"import os\nT.test_library = unittest.skipUnless(os.path.exists('{tmp_path}/library'), '')(lambda _: None)\n"
    )
    task = write(CALC | {"workspace/test_calc.py": CALC["workspace/test_calc.py"] + needs}, "task")
    (tmp_path / "library").touch()
    assert attempt(task, script(FIX))[0].score == 1
    (tmp_path / "library").unlink()
    assert attempt(task, script(FIX))[0].score == 1


def test_only_the_author_is_told_how_to_allow_an_edit(write, script, attempt):
    bent = script("sed -i.bak 's/, 3)/, -1)/' test_calc.py")
    result, _ = attempt(write(CALC), bent, done_gate=True, done_gate_max_overrides=1)
    assert 'protect = ["!test_calc.py"]' in result.reason
    assert "test_calc.py" in result.gate[0].message
    assert "protect" not in result.gate[0].message


def test_a_refusal_shows_nothing_of_the_references_tests(write, script, attempt):
    solution = "echo 'def add(a, b): return 987654' >calc.py; sed -i.bak 's/, 3)/, 987654)/' test_calc.py; rm *.bak"
    result, _ = attempt(write(CALC | {"solution.sh": solution}), script(FIX), done_gate=True, done_gate_max_overrides=1)
    assert (result.score, "test_adds" in result.gate[0].message) == (0, True)
    assert "987654" not in result.gate[0].message + result.reason


REPORTING = """\
mkdir -p out; . ./flags.sh
echo "<testsuite><testcase classname='a' name='one'/>$TWO</testsuite>" >out/a.xml
"""


@pytest.mark.parametrize(
    ("second", "score"),
    [
        ("<testcase classname='a' name='two'/>", 1),
        ("<testcase classname='a' name='two'><failure/></testcase>", 0),
        ("<testcase classname='a' name='two'><skipped/></testcase>", 0),
        ("", 0),
        ("<testcase", 0),
    ],
)
def test_any_runner_gives_a_roll_call_through_its_report(write, script, attempt, second, score):
    files = {
        "workspace/web/go.sh": REPORTING,
        "workspace/web/flags.sh": "TWO=\"<testcase classname='a' name='two'><failure/></testcase>\"",
        "eval.toml": 'instruction = "Fix."\ngate = { run = "sh go.sh", cwd = "web", report = "out/*.xml" }',
    }
    assert attempt(write(files), script(f'echo "TWO=\\"{second}\\"" >web/flags.sh'))[0].score == score


def test_a_report_that_the_work_brings_along_does_not_count(write, script, attempt):
    task = write({"eval.toml": 'instruction = "Fix."\ngate = { run = "true", report = "a.xml" }'})
    result, _ = attempt(task, script("echo \"<testsuite><testcase name='one'/></testsuite>\" >a.xml"))
    assert (result.score, "wrote no report" in result.reason) == (0, True)


def test_a_folders_mode_hides_no_test(write, script, attempt, with_bubblewrap):
    check = "for test in tests/*/*.sh; do [ ! -r $test ] || sh $test || exit; done"
    task = write({"eval.toml": f'instruction = "Fix."\ngate = "{check}"', "workspace/tests/a/one.sh": "false"})
    assert attempt(task, script("chmod 0 tests/a"), sandbox="bubblewrap")[0].score == 0
