"""`--done-gate-proof`, with a scripted agent."""

import json

import pytest

import donegate
from donegate.errors import InputError

FILES = {
    "workspace/calc.py": "def add(a, b):\n    return a + b\n",
    "workspace/test_calc.py": "import unittest, calc\nclass T(unittest.TestCase):\n"
    "    def test_add(self): assert calc.add(1, 2) == 3\n",
}
DOUBLE = "echo 'def double(a): return 2 * a' >>calc.py"
ITS_TEST = "echo '    def test_double(self): assert calc.double(2) == 4' >>test_calc.py"


@pytest.fixture
def task(write):
    return write(FILES | {"eval.toml": 'instruction = "Add double."\ngate = "python3 -m unittest"'}, "task")


def decisions(result):
    return [step.decision for step in result.gate]


@pytest.mark.parametrize("sandbox", ["local", "bubblewrap"])
def test_an_unproven_change_is_sent_back(task, script, attempt, sandbox, with_bubblewrap):
    result, folder = attempt(task, script(DOUBLE, ITS_TEST), done_gate_proof=True, sandbox=sandbox)
    assert (decisions(result), result.first_claim_score, result.score) == (["refused", "accepted"], 1, 1)
    assert "double (calc.py:3)" in result.gate[0].message
    assert "Proven: 1 test fails without the change." in result.gate[1].message
    assert "test_double" in (folder / "proof-2.log").read_text()


def test_it_never_changes_the_score(task, script, attempt):
    result, _ = attempt(task, script(DOUBLE, ":"), done_gate_proof=True, done_gate_max_overrides=1)
    assert (decisions(result), result.outcome, result.score) == (["refused", "exhausted"], "passed", 1)


def test_the_agent_may_answer_that_it_refactored(task, script, attempt):
    agent = script("sed -i 's/a + b/b + a/' calc.py", (":", "It is a refactoring."))
    result, _ = attempt(task, agent, done_gate_proof=True)
    assert decisions(result) == ["refused", "accepted"]
    assert "Unproven" in result.gate[1].message


def test_tests_that_were_not_added(task, script, attempt):
    result, _ = attempt(task, script((":", "I added tests for add."), (":", "Nothing to do.")), done_gate_proof=True)
    assert decisions(result) == ["refused", "accepted"]
    assert "you added tests, and the files show none" in result.gate[0].message


def test_the_plain_gate_asks_for_none(task, script, attempt):
    assert decisions(attempt(task, script(DOUBLE), done_gate=True)[0]) == ["accepted"]


def test_hidden_checks_are_never_used_for_it(write, script, attempt):
    task = write(FILES | {"eval.toml": 'instruction = "Add double."\nverify = "python3 -m unittest"'}, "task")
    agent = script(DOUBLE, ITS_TEST)
    with pytest.raises(InputError, match="only hidden ones"):
        attempt(task, agent, done_gate_proof=True)
    result, _ = attempt(task, agent, done_gate_proof=True, done_gate_command="python3 -m unittest")
    assert (decisions(result), result.oracle_feedback) == (["refused", "accepted"], False)


def test_a_run_from_before_the_option_resumes_only_without_it(task, script, tmp_path):
    options = {"out": tmp_path / "run", "sandbox": "local", "done_gate": True}
    donegate.run(task, agent := script(DOUBLE), **options)
    manifest = json.loads((file := tmp_path / "run/run.json").read_text())
    del manifest["settings"]["done_gate_proof"]
    file.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="--done-gate-proof was False"):
        donegate.run(task, agent, done_gate_proof=True, **options)
    assert len(donegate.run(task, agent, **options).trials) == 1
