"""What all agent programs share. A shell script stands in for the program here; its neighbours test the real ones."""

import json

import pytest

import donegate
from donegate.runs import scheduler
from tests.support.tasks import CALC, FIX

PROGRAM = """#!/bin/bash
[ "$1" = --version ] && echo "0.0-{name}" && exit
ls -A >>{log}; touch left-over
echo '{{"type": "system", "subtype": "init", "session_id": "s", "model": "m"}}'
if [ -e {log}.up ]; then
  {fix}
  echo '{{"type": "assistant", "message": {{"id": "1", "content": [{{"type": "text", "text": "Done."}}]}}}}'
  echo '{{"type": "result", "is_error": false, "result": "Done."}}'
else
  {recover}
  echo '{{"type": "result", "is_error": true, "terminal_reason": "api_error", "result": "{error}"}}'; exit 1
fi
"""


@pytest.fixture
def run(write, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "_FIRST_PAUSE", 0)

    def run(error, recovers=False, name="a", **options):
        log = tmp_path / "log"
        text = PROGRAM.format(log=log, fix=FIX, error=error, name=name, recover=f"touch {log}.up" if recovers else "")
        (program := write({"stand-in": text}) / "stand-in").chmod(0o755)
        options |= {"agent_program": program, "agent_env": "ANTHROPIC_API_KEY=dummy", "sandbox": "local", "jobs": 1}
        return donegate.run(write(CALC, "task"), "claude-code", out=tmp_path / "out", **options)

    return run


def test_an_api_failure_is_tried_again_on_a_fresh_workspace(run, tmp_path):
    finished = run("API Error: 500", recovers=True)
    assert finished.summary.passed == 1
    assert (tmp_path / "log").read_text().split().count("calc.py") == 2
    assert "left-over" not in (tmp_path / "log").read_text()
    assert json.loads((tmp_path / "out/run.json").read_text())["program"]["version"] == "0.0-a"


def test_retries_run_out(run, tmp_path):
    [result] = run("API Error: 500").trials
    assert (result.outcome, result.error.cause) == ("error", "model")
    assert (tmp_path / "log").read_text().split().count("calc.py") == 3


@pytest.mark.parametrize("error", ["Prompt is too long", "Codex ran out of room in the model's context window."])
def test_a_full_context_is_a_limit(run, error):
    [result] = run(error.replace("'", "")).trials
    assert (result.outcome, result.ended) == ("failed", "limit")


def test_a_used_up_quota_stops_the_run_resumably(run, tmp_path):
    summary = run("Credit balance is too low", trials=3).summary
    assert (summary.trials, summary.errors, summary.exit_code) == (1, 1, 3)
    (tmp_path / "log.up").touch()
    assert run("Credit balance is too low", trials=3).summary.passed == 3
    with pytest.raises(donegate.InputError, match="another build"):
        run("Credit balance is too low", name="b", trials=3)


def test_a_program_that_is_not_installed(cli, tmp_path):
    done = cli("run", "error-recovery", "--agent=codex", env={"PATH": str(tmp_path)})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "`codex` is not installed; run `npm install" in done.stderr
