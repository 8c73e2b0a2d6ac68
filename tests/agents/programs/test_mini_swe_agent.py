"""The real mini-swe-agent under bubblewrap. The model is scripted, and it has no web tools to turn off."""

import json

import pytest

from tests.support.chat_servers import MiniServer
from tests.support.model_script import Fail, Run, Say
from tests.support.model_server import ModelServer
from tests.support.program_scripts import EMPTY_ROW, FIX, TEST, recorded_commands
from tests.support.programs import run_program

pytestmark = pytest.mark.usefixtures("with_bubblewrap")


@pytest.fixture
def mini(tmp_path):
    def mini(script, server=MiniServer, **options):
        run, requests = run_program(
            tmp_path, "mini-swe-agent", server, script, key="OPENAI_API_KEY", model="lab/coder", **options
        )
        return run.trials[0], requests

    return mini


def test_done_refused_fixed_accepted(mini, write, tmp_path):
    settings = write({"mini.toml": "model.model_kwargs.temperature = 0.25"}) / "mini.toml"
    last = Say("Fixed.", input_tokens=1000, cached_tokens=400, output_tokens=70)
    script = [Run("cat quota.py"), "It looks right. \N{ROCKET}", TEST, FIX, TEST, last]
    result, requests = mini(script, done_gate=True, agent_settings=settings)
    assert (result.outcome, result.false_done, result.steps) == ("passed", True, 6), result
    assert [one.decision for one in result.gate] == ["refused", "accepted"]
    told = requests[2]["messages"][-1]["content"]
    story = ["Find out why", "$ cat quota.py", "used >= quota", script[1], result.gate[0].message]
    assert sorted(story, key=told.index) == story
    assert {(request["model"], request["temperature"]) for request in requests} == {("lab/coder", 0.25)}
    assert recorded_commands(tmp_path) == [("cat quota.py", 0), (TEST.command, 1), (FIX.command, 0), (TEST.command, 0)]
    usage = result.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.cost_usd) == (1500, 400, 120, None)


def test_an_api_failure_is_an_error(mini):
    result, _ = mini([Run("ls"), Fail(404, "there is no such model")])
    assert (result.outcome, result.score, result.error.cause) == ("error", None, "model")
    assert "there is no such model" in result.error.message


@pytest.mark.parametrize("server", [MiniServer, ModelServer], ids=["while submitting", "in words alone"])
def test_it_can_give_up(mini, server):
    result, _ = mini(["GIVE UP: this is beyond me."], server, done_gate=True)
    assert (result.outcome, result.ended, result.gate) == ("failed", "gave_up", []), result


def test_a_dataset_row_gets_only_the_shell_and_ends_at_the_step_limit(mini, write):
    rows = write({"rows.json": json.dumps(EMPTY_ROW)}) / "rows.json"
    result, requests = mini([Run("ls")], task=rows, max_steps=2)
    assert (result.ended, len(requests)) == ("limit", 3), result
    assert [tool["function"]["name"] for tool in requests[0]["tools"]] == ["bash"]
