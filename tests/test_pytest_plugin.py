"""The plug-in in a real pytest run, with scripted agents."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

EVALS = """
from donegate import eval_test

@eval_test("always_passes", instruction="Edit a.", files={"a": "old"})
def test_edits(trial, tmp_path):
    trial.expect(called={"kind": "edit", "path": "a"})
    assert trial.read("a") == "new\\n"

@eval_test("usually_passes", instruction="Edit a.", files={"a": "old"}, verify="false")
def test_shaky(trial):
    assert trial.calls

def test_unrelated():
    pass
"""


@pytest.fixture
def run_pytest(write, tmp_path):
    def run(*arguments, evals=EVALS):
        write({"test_evals.py": evals})
        command = [sys.executable, "-m", "pytest", "--junitxml=out.xml", "--donegate-option=sandbox=local", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        cases = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
        found = {case.get("name"): [c.tag for c in case if c.tag != "properties"] or ["passed"] for case in cases}
        return done, {name: tags[0] for name, tags in found.items()}

    return run


def test_only_always_passes_fails_the_run(run_pytest, script):
    done, cases = run_pytest("--donegate-agent", script("echo new >a"), "--donegate-trials=2", "-n2", "-k", "not unrel")
    assert done.returncode == 0
    assert cases == {f"test_{n}[trial{t}]": o for n, o in (("edits", "passed"), ("shaky", "skipped")) for t in (1, 2)}
    assert "2 xfailed" in done.stdout

    done, cases = run_pytest("--donegate-agent=noop", "--donegate-policy=always_passes")
    assert (done.returncode, cases) == (1, {"test_edits": "failure", "test_unrelated": "passed"})
    assert "The agent made no calls" in done.stdout


def test_an_async_eval_is_rejected(run_pytest):
    done, cases = run_pytest("--donegate-agent=noop", evals=EVALS.replace("def test_edits", "async def test_edits"))
    assert cases == {"test_evals": "error"}
    assert "test_edits would never be awaited" in done.stdout


@pytest.mark.parametrize("agent", ["command:exit 1", "command:echo I record no calls"])
def test_an_outage_is_never_a_pass(run_pytest, agent):
    done, cases = run_pytest("--donegate-agent", agent)
    assert (done.returncode, cases["test_edits"], cases["test_shaky"]) == (1, "error", "error")


def test_without_an_agent_evals_are_skipped(run_pytest):
    assert run_pytest()[1] == {"test_edits": "skipped", "test_shaky": "skipped", "test_unrelated": "passed"}


def test_other_runs_load_nothing_more(run_pytest):
    test = "import sys\ndef test(): assert {m for m in sys.modules if 'donegate.' in m} == {'donegate.pytest_plugin'}"
    assert run_pytest(evals=test)[1] == {"test": "passed"}
