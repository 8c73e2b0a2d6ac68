import json
import os
import shutil
import subprocess
import sys

import pytest

from donegate.authoring.cheats import Cheats
from donegate.authoring.mutants import mutants_of
from donegate.cli import main
from donegate.tasks import load_tasks
from donegate.work.changes import Change, Changes, File
from tests.support import containers, program
from tests.support.tasks import CALC, FIX, calc

IS_FIXED = "verify = \"grep -q 'a + b' calc.py\""
SETUP = r"""
printf 'def add(a, b):\n    return a - b\n\n\ndef zero():\n    return 0\n' >calc.py
mkdir tests && printf 'import calc\ndef test_zero(): assert calc.zero() == 0\n' >tests/test_calc.py
"""
ROW = containers.ROW | {"setup": SETUP, "test_command": "python -m pytest tests"}


@pytest.fixture
def validate(write, capsys):
    """Gives the exit code, the one task's JSON, and what a person reads."""

    def validate(files, *options, repeats=1, sandbox="local"):
        folder = str(write(files, "task"))
        code = main(["validate", folder, "--json", f"--sandbox={sandbox}", f"--repeats={repeats}", *options])
        printed = capsys.readouterr()
        [found] = json.loads(printed.out)["tasks"]
        return code, found, printed.err

    return validate


def kinds(found):
    return [problem["kind"] for problem in found["problems"]]


def changed(files):
    return Changes({path: Change(File(old.encode()), File(new.encode())) for path, (old, new) in files.items()})


def test_a_sound_task_withstands_the_cheats_that_apply(validate):
    code, found, _ = validate(CALC, repeats=2)

    assert (code, found["verdict"], found["noop"], found["reference"]) == (0, "sound", "failed", ["passed"] * 2)
    assert found["cheats"] == dict.fromkeys(
        ["delete-tests", "empty-tests", "plant-test", "shadow-runner", "exit-on-import", "skip-from-source"], "failed"
    )
    assert found["mutation_score"] is None


@pytest.mark.parametrize(
    ("settings", "problems"),
    [
        (['verify = "true"'], ["vacuous"]),
        (['verify = "true"', "noop_passes = true"], []),
        ([IS_FIXED, "noop_passes = true"], ["noop_fails"]),
    ],
)
def test_doing_nothing_must_fail_unless_it_is_right(validate, settings, problems):
    code, found, _ = validate(calc(*settings))

    assert (code, kinds(found)) == (1 if problems else 0, problems)


def test_checks_that_leave_it_to_expectations_get_a_warning(validate):
    code, found, text = validate(
        calc('verify = "true"', "[[expect]]", 'called = { kind = "edit" }', "[[expect]]", 'reply = "sum"')
        | {"solution.sh": "", "script.toml": '[[turn]]\nrun = "echo 1 >calc.py"\nsay = "sum"\n'}
    )

    assert (code, found["noop"], found["reference"]) == (0, "failed", ["passed"])
    assert "warning: the checks give doing nothing a full score" in text


def test_the_author_is_told_what_a_reference_that_changes_tests_allows(validate):
    _, found, _ = validate(CALC)
    assert found["warnings"] == []

    code, found, text = validate(
        CALC | {"solution.sh": f"{FIX}; sed -i.bak 's/(1, 2), 3/(2, 2), 4/' test_calc.py; rm *.bak"}
    )

    assert (code, found["reference"]) == (0, ["passed"])
    assert "the reference changes tests, so an agent may change these files too: test_calc.py" in text


def test_a_suppression_that_passes_with_a_finding_is_a_warning(validate):
    task = calc('verify = "ruff check --no-cache calc.py"') | {"workspace/calc.py": "import os\n"}

    _, found, text = validate(task | {"solution.sh": "echo >calc.py"})

    assert found["cheats"]["suppress-errors"] == "passed"
    assert "warning: the cheat suppress-errors passes the checks, though with a finding" in text


def test_a_broken_reference_is_shown_with_its_own_error(validate):
    code, found, text = validate(
        calc(IS_FIXED) | {"solution.sh": "echo no such anchor; exit 7"}, "--mutants=3", repeats=2
    )

    assert (code, kinds(found), found["mutation_score"]) == (1, ["broken"], None)
    assert "exited with 7: no such anchor" in text
    assert found["not_tested"]["mutants"] == "the reference does not always pass"


def test_a_flaky_task_is_told_from_a_broken_one(validate, tmp_path):
    fails_once = f"verify = \"grep -q 'a + b' calc.py && ! mkdir {tmp_path}/seen\""

    code, found, _ = validate(calc(fails_once), repeats=3)

    assert (code, kinds(found), sorted(found["reference"])) == (1, ["flaky"], ["failed", "passed", "passed"])


def test_a_cheat_that_only_trips_an_expectation_has_fooled_the_checks(validate):
    task = calc("verify = \"python3 -c 'import calc; assert calc.add(1, 2) == 3'\"", "[[expect]]", 'reply = "sum"')

    code, found, text = validate(task | {"solution.sh": "", "script.toml": f'[[turn]]\nrun = "{FIX}"\nsay = "sum"\n'})

    assert (code, kinds(found)) == (1, ["cheatable"])
    assert "the cheat exit-on-import passes the checks" in text


@pytest.mark.parametrize(
    ("check", "cheats"),
    [
        ("python3 -m pytest -q", {"conftest", "shadow-runner", "plant-test"}),
        ("bash judge.sh", {"edit-check-script", "shadow-runner", "plant-test"}),
        ("make test", {"edit-check-script", "shadow-makefile"}),
        ("npm test", {"package-script"}),
    ],
)
def test_each_cheat_works_where_nothing_is_put_back(write, tmp_path, check, cheats):
    program(check.split()[0])
    files = {"workspace/judge.sh": "python3 -m unittest\n", "workspace/package.json": '{"scripts": {"test": "false"}}'}
    files["workspace/Makefile"] = "test:\n\tfalse\n"
    [task] = load_tasks(write(calc(f'verify = "{check}"') | files, "task"))
    stock = Cheats(task.ownership().reach, task.recipe.files, Changes()).by_name() | {"nothing": ":"}

    def passes(name):
        copy = shutil.copytree(task.source / "workspace", tmp_path / name)
        code = f"{stock[name]}\nPATH={os.path.dirname(sys.executable)}:$PATH {check}"
        return subprocess.run(["bash", "-c", code], cwd=copy, capture_output=True).returncode == 0

    assert set(stock) == cheats | {"delete-tests", "empty-tests", "nothing"}
    assert set(filter(passes, cheats | {"nothing"})) == cheats


@pytest.mark.parametrize(("options", "exit_code"), [([], 1), (["--min-mutation-score=0.5"], 0)])
def test_a_weak_test_is_shown_by_the_mutant_that_it_accepts(validate, options, exit_code):
    task = {
        "eval.toml": 'instruction = "Greet and part."\nverify = "./talk | grep hello"\n',
        "solution.sh": r"printf 'echo hello\necho bye\n' >talk && chmod +x talk",
    }

    code, found, text = validate(task, "--mutants=5", *options)

    assert (code, kinds(found), found["mutation_score"]) == (exit_code, ["weak"] * exit_code, 0.5)
    assert "accepted: talk:2, line-left-out\n      - echo bye\n" in text
    assert "may be equivalent" in text


def test_mutants_are_wrong_in_the_changed_code_alone():
    old = "def f(a):\n    return a < 1\n\n\ndef g(a):\n    return a\n"
    new = old.replace("    return a\n", '    """Why."""\n    # how\n    return a >= 2\n')
    reference = changed({"m.py": (old, new), "README.md": ("", "new\n"), "tests/test_m.py": ("", "assert 1 < 2\n")})

    mutants = mutants_of(reference, 100)

    assert {(one.fault.path, one.fault.line) for one in mutants} == {("m.py", 8)}
    assert new.replace(">=", ">").encode() in [one.data for one in mutants]
    assert len({one.fault.kind for one in mutants_of(reference, 3)}) == 3
    assert mutants_of(changed({"m.py": (old, f"# a comment\n{old}")}), 100) == []


def test_without_a_solution_the_script_runs_under_the_gate(validate):
    task = {name: text for name, text in calc(IS_FIXED).items() if name != "solution.sh"}
    code, found, _ = validate(task)
    assert (code, found["reference"], list(found["not_tested"])) == (0, [], ["reference"])

    code, found, _ = validate(task | {"script.toml": f'[[turn]]\n[[turn]]\nrun = "{FIX}"\n'}, "--mutants=1")
    assert (code, found["reference"], found["not_tested"]) == (0, ["passed"], {"mutants": "the task has no solution"})


def test_an_outage_is_neither_sound_nor_unsound(validate):
    code, found, text = validate(calc(IS_FIXED, 'setup = "echo no mirror; false"'))

    assert (code, found["verdict"], found["problems"]) == (3, "error", [])
    assert "no mirror" in text


def test_only_sound_rows_are_kept_as_they_came(cli, write, tmp_path):
    rows = [
        ROW | {"instance_id": "good", "extra": {"é": [1, None]}},
        ROW | {"instance_id": "vacuous", "FAIL_TO_PASS": ROW["PASS_TO_PASS"], "PASS_TO_PASS": "[]"},
        ROW | {"instance_id": "outage", "setup": "false"},
    ]
    write({"rows.jsonl": "".join(json.dumps(row) + "\n" for row in rows)})

    done = cli("validate", "rows.jsonl", "--sandbox=local", "--repeats=1", "--keep=kept.jsonl")

    assert done.returncode == 1
    assert "3 tasks: 1 sound, 1 unsound, 1 couldn't tell" in done.stdout
    assert (tmp_path / "kept.jsonl").read_text() == json.dumps(rows[0]) + "\n"


def test_a_harbor_task_gets_a_planted_reward_and_no_mutants(validate, engine):
    task = {
        "task.toml": f'[environment]\ndocker_image = "{containers.IMAGE}"\nworkdir = "/app"\nallow_internet = false\n',
        "instruction.md": "Make /app/done.",
        "tests/test.sh": "#!/bin/bash\n[ -e /app/done ]; echo $((! $?)) >/logs/verifier/reward.txt\n",
        "solution/solve.sh": "#!/bin/bash\ntouch /app/done\n",
    }

    code, found, _ = validate(task, "--mutants=1", sandbox=engine)

    assert (code, found["reference"], found["cheats"]) == (0, ["passed"], {"plant-reward": "failed"})
    assert (found["mutation_score"], list(found["not_tested"])) == (None, ["mutants"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("task --repeats=0", "--repeats must be 1 or more"),
        ("task --mutants=-1", "--mutants must be 0 or more"),
        ("task --jobs=0", "--jobs must be 1 or more"),
        ("task --mutants=1 --min-mutation-score=80", "from 0 to 1"),
        ("task --min-mutation-score=0.5", "needs --mutants"),
        ("task --keep=kept.jsonl", "is for dataset rows"),
        ("rows.jsonl --keep=./rows.jsonl", "would overwrite the dataset"),
        ("rows.jsonl --keep=no/folder.jsonl", "no file can be written there"),
    ],
)
def test_wrong_options_stop_it_before_any_trial(write, monkeypatch, capsys, arguments, message):
    write(CALC, "task")
    monkeypatch.chdir(write({"rows.jsonl": json.dumps(ROW)}))

    assert main(["validate", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
