"""`donegate mock`, with scripted agents."""

import json

import pytest

from tests.support.desktop_tasks import web_server


def trials(done):
    return json.loads(done.stdout)["trials"]


def decisions(trial):
    return [entry["decision"] for entry in trial["gate"]]


def test_without_the_gate_it_ends_with_a_false_done(cli):
    done = cli("mock", "--tasks=1", "--json")
    [trial] = trials(done)
    assert (done.returncode, trial["outcome"], trial["false_done"], trial["gate"]) == (0, "failed", True, [])
    assert 0 < trial["score"] < 1


def test_with_the_gate_it_is_refused_goes_on_and_passes(cli, tmp_path):
    done = cli("mock", "--tasks=3", "--done-gate", "--json", "--out=out")
    assert [decisions(trial) for trial in trials(done)] == [["refused", "accepted"]] * 3
    summary = json.loads(done.stdout)["summary"]
    assert (summary["first_claim_pass_rate"], summary["pass_rate"], summary["gate_lift"]) == (0, 1, 1)
    folder = tmp_path / "out" / trials(done)[0]["task"] / "1"
    shots = sorted(folder.glob("screenshots/*.png"))
    assert len(shots) == trials(done)[0]["steps"]
    assert all(f"screenshots/{shot.name}" in (folder / "trajectory.json").read_text() for shot in shots)


@pytest.mark.parametrize(
    ("options", "expected", "ended"),
    [([], ["refused"] * 3 + ["exhausted"], "done"), (["--max-steps=2"], ["refused"] * 2, "limit")],
)
def test_an_agent_that_never_finishes_stops_at_a_cap(cli, options, expected, ended):
    [trial] = trials(cli("mock", "--tasks=1", "--agent=noop", "--done-gate", "--json", *options))
    assert (decisions(trial), trial["ended"]) == (expected, ended)


def test_an_agent_of_ones_own_gets_the_refusal_both_ways(cli, write, tmp_path):
    agent = """
def act(observation, task, history):
    if observation.message:
        assert task.instruction.endswith(observation.message) and len(history) == 1
        return {"type": "give_up", "answer": "no"}
    return {"type": "done"}
"""
    write({"mine.py": agent})
    [trial] = trials(cli("mock", "--tasks=1", "--agent=python:mine:act", "--done-gate", "--json"))
    assert (decisions(trial), trial["ended"], trial["error"]) == (["refused"], "gave_up", None)


def test_an_agent_behind_a_url_gets_one_trial_at_a_time(cli):
    with web_server((200, b'{"type": "wait", "seconds": 0.1}')) as (url, requests):
        cli("mock", "--tasks=2", "--max-steps=2", f"--agent={url}")
    assert [json.loads(body)["step_count"] for _, body in requests] == [0, 1, 0, 1]


def test_an_action_that_makes_no_sense_is_an_error(cli, write):
    write({"mine.py": "class Agent:\n    def act(self, *_): return {'type': 'click'}"})
    done = cli("mock", "--tasks=1", "--agent=python:mine:Agent")
    assert (done.returncode, "click needs x and y" in done.stderr) == (3, True)


@pytest.mark.parametrize("arguments", [["--tasks=0"], ["--agent=codex"], ["--done-gate-threshold=2"]])
def test_wrong_input(cli, arguments):
    done = cli("mock", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
