"""What each agent sends, read into one form, and the answer that each understands."""

import json
import threading

import pytest

from donegate import InputError
from donegate.hooks.agents import AGENTS, copilot_cli, event_of
from donegate.hooks.install import AgentSettings, seconds_allowed

NOW, EARLIER = "2026-01-01T10:00:01.000Z", "2026-01-01T10:00:00.000Z"
CURSOR = {"conversation_id": "c", "generation_id": "g1", "cursor_version": "3.0", "transcript_path": None}
GUESTS = {
    "cursor": CURSOR | {"hook_event_name": "stop", "status": "completed"},
    "copilot-cli": {"hook_event_name": "Stop", "session_id": "s", "timestamp": NOW},
}


@pytest.fixture(autouse=True)
def _surroundings(monkeypatch, tmp_path):
    monkeypatch.setenv("DONEGATE_CACHE_DIR", str(tmp_path / "cache"))
    for agent in AGENTS.values():
        monkeypatch.delenv(agent.home_variable, raising=False)


def send(agent, hook_event_name, **fields):
    named = CURSOR if agent == "cursor" else {"session_id": "s"}
    return event_of(AGENTS[agent], json.dumps(named | {"hook_event_name": hook_event_name} | fields).encode())


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(
    ("stdin", "complaint"),
    [
        (b"", "not a JSON object"),
        (b"[1]", "not a JSON object"),
        (b"[" * 100_000, "not a JSON object"),
        (b'{"hook_event_name": "PreToolUse", "session_id": "s"}', "calls it at .*, not PreToolUse"),
        (b'{"hook_event_name": "STOP", "session_id": 7}', "names no session_id"),
    ],
    ids=["empty", "list", "deep", "other event", "no session"],
)
def test_input_that_is_no_event(agent, stdin, complaint):
    with pytest.raises(InputError, match=complaint):
        event_of(AGENTS[agent], stdin.replace(b"STOP", AGENTS[agent].stop_event.encode()))


@pytest.mark.parametrize(
    ("agent", "fields", "is_news"),
    [
        ("claude-code", {"prompt": "Why did <task-notification> appear?"}, False),
        ("claude-code", {"prompt": "<task-notification>\nIt ended."}, True),
        ("claude-code", {"prompt": "[donegate] Not done yet", "prompt_id": "a new one"}, True),
        ("codex", {"prompt": "Look."}, False),
        ("codex", {"prompt": "Look.", "agent_id": "a"}, True),
        ("copilot-cli", {"prompt": "<system_notification>\nIt ended."}, True),
        ("opencode", {"prompt": "It ended.", "is_news": True}, True),
    ],
)
def test_prompts_that_the_user_did_not_write(agent, fields, is_news):
    assert send(agent, "UserPromptSubmit", **fields).is_news == is_news


@pytest.mark.parametrize(
    ("tasks", "is_waiting"),
    [
        ([{"status": "completed"}, {"status": "running"}], True),
        ([{"status": "pending"}], True),
        ([{"status": "failed"}, None], False),
        ("x", False),
    ],
)
def test_claude_code_tells_of_work_in_the_background(tasks, is_waiting):
    assert send("claude-code", "Stop", background_tasks=tasks).is_waiting == is_waiting


def copilot_row(name, at=EARLIER, **data):
    return {"type": name, "timestamp": at, "data": data}


def copilot_stop(tmp_path, *rows):
    (transcript := tmp_path / "events.jsonl").write_text(lines(*rows, copilot_row("hook.start", NOW)))
    return send("copilot-cli", "Stop", timestamp=NOW, transcript_path=str(transcript))


def test_copilots_reply_is_that_of_the_main_agent_to_the_last_prompt(tmp_path):
    reply, prompt = copilot_row("assistant.message", content="Mine."), copilot_row("user.message")
    helper = copilot_row("assistant.message", content="A sub-agent's.") | {"agentId": "a"}
    assert copilot_stop(tmp_path, prompt, reply, helper).reply == "Mine."
    assert copilot_stop(tmp_path, reply, prompt).reply == ""


def test_copilots_late_transcript_is_waited_for_but_never_taken_stale(tmp_path, monkeypatch):
    stale = lines(copilot_row("assistant.message", content="GIVE UP: earlier"))
    (transcript := tmp_path / "events.jsonl").write_text(stale)
    fresh = lines(copilot_row("assistant.message", content="Done."), copilot_row("hook.start", NOW))
    stop = {"timestamp": NOW, "transcript_path": str(transcript)}
    monkeypatch.setattr(copilot_cli, "_SECONDS_TO_CATCH_UP", 0.1)
    assert send("copilot-cli", "Stop", **stop).reply == ""
    monkeypatch.setattr(copilot_cli, "_SECONDS_TO_CATCH_UP", 60)
    threading.Timer(0.1, transcript.write_text, [stale + fresh]).start()
    assert send("copilot-cli", "Stop", **stop).reply == "Done."


def shell_result(text):
    return copilot_row("tool.execution_complete", result={"content": text})


BEGUN = shell_result("<command started in background with shellId: 1>")


@pytest.mark.parametrize(
    ("rows", "is_waiting"),
    [
        ([BEGUN], True),
        ([BEGUN, shell_result("hi\n<shellId: 2 completed with exit code 0>")], True),
        ([BEGUN, shell_result("hi\n<shellId: 1 completed with exit code 0>")], False),
        ([BEGUN, copilot_row("system.notification", kind={"shellId": "1"})], False),
        ([BEGUN, shell_result("<command with id: 1 stopped>")], False),
        ([BEGUN, copilot_row("session.resume")], False),
        ([copilot_row("subagent.started") | {"agentId": "a"}], True),
        ([copilot_row(f"subagent.{step}") | {"agentId": "a"} for step in ("started", "completed")], False),
    ],
)
def test_copilots_work_in_the_background(tmp_path, rows, is_waiting):
    assert copilot_stop(tmp_path, *rows).is_waiting == is_waiting


def test_copilots_plan_mode_lasts_until_it_changes(tmp_path):
    planning = copilot_row("user.message", agentMode="plan")
    assert copilot_stop(tmp_path, planning).is_planning
    assert not copilot_stop(tmp_path, planning, copilot_row("session.mode_changed", newMode="autopilot")).is_planning


@pytest.mark.parametrize("name", ["UserPromptSubmit", "Stop"])
def test_copilots_sub_agents_are_not_gated(name):
    assert send("copilot-cli", name, agent_id="a", parent_agent_id="s").kind == "ignored"


def test_cursor_has_no_id_that_outlasts_a_refusal():
    stop = send("cursor", "stop", status="completed", loop_count=1, workspace_roots=["/project"])
    assert (stop.kind, stop.session, stop.key, stop.cwd, stop.goes_on) == ("stop", "c", "", "/project", True)
    assert stop.agent.answer("Go on.", "") == {"followup_message": "Go on."}


@pytest.mark.parametrize("status", ["aborted", "error"])
def test_a_stop_that_cursor_did_not_choose_is_ignored(status):
    assert send("cursor", "stop", status=status).kind == "ignored"


def test_cursors_reply_serves_its_own_stop_once():
    assert send("cursor", "afterAgentResponse", text="Fertig.\nGIVE UP: ü").kind == "ignored"
    assert send("cursor", "stop", conversation_id="../another").reply == ""
    assert [send("cursor", "stop").reply for _ in range(2)] == ["Fertig.\nGIVE UP: ü", ""]
    send("cursor", "afterAgentResponse", text="GIVE UP: earlier")
    assert send("cursor", "stop", generation_id="g2").reply == ""


@pytest.mark.parametrize(("roles", "reply"), [(["user", "assistant"], "By assistant."), (["assistant", "user"], "")])
def test_cursors_transcript_stands_in_for_the_reply(tmp_path, roles, reply):
    rows = [{"role": role, "message": {"content": [{"type": "text", "text": f"By {role}."}]}} for role in roles]
    (transcript := tmp_path / "t.jsonl").write_text(lines(*rows, {"type": "turn_ended"}) + '{"cut off')
    assert send("cursor", "stop", transcript_path=str(transcript)).reply == reply


@pytest.mark.parametrize("guest", GUESTS)
def test_an_agent_that_runs_claude_codes_hooks_is_gated_once(guest, tmp_path, monkeypatch):
    monkeypatch.setenv(AGENTS[guest].home_variable, str(tmp_path))
    AgentSettings(AGENTS["claude-code"], tmp_path).install(1000)

    event = send("claude-code", **GUESTS[guest])
    assert (event.agent.name, event.kind) == (guest, "stop")
    assert seconds_allowed(event.agent, (tmp_path / event.agent.settings).read_text()) == 1030

    AgentSettings(AGENTS[guest], tmp_path).install(1000)
    assert (send("claude-code", **GUESTS[guest]).kind, send(guest, **GUESTS[guest]).kind) == ("ignored", "stop")


@pytest.mark.parametrize("guest", GUESTS)
def test_a_claude_code_that_another_agent_started_is_itself(guest, tmp_path, monkeypatch):
    monkeypatch.setenv(AGENTS[guest].home_variable, str(tmp_path))
    AgentSettings(AGENTS[guest], tmp_path).install(1000)
    event = send("claude-code", "Stop", prompt_id="1")
    assert (event.agent.name, event.kind) == ("claude-code", "stop")


@pytest.mark.parametrize("called_as", ["cursor", "claude-code"])
@pytest.mark.parametrize("announces_refusals", [True, False])
def test_cursor_is_released_although_each_refusal_has_a_new_id(repo, called_as, announces_refusals):
    def event(number, name, **fields):
        common = {"generation_id": f"g{number}", "workspace_roots": [str(repo.folder)], "hook_event_name": name}
        return repo.send(json.dumps(CURSOR | common | fields), called_as)

    repo.settle('gate = ["grep -q + calc.py"]')
    assert event(0, "beforeSubmitPrompt", prompt="Change add.") == {"continue": True}
    refusals = []
    for number in range(6):
        repo.spoil(number)
        if not (refusal := event(number, "stop", status="completed", loop_count=number).get("followup_message")):
            break
        refusals.append(refusal)
        if announces_refusals:
            event(number + 1, "beforeSubmitPrompt", prompt=refusal)
    assert len(refusals) == 3


def test_any_program_is_released_that_hands_a_refusal_back_under_a_new_prompt_id(repo):
    repo.settle('gate = ["grep -q + calc.py"]')
    repo.prompt()
    repo.spoil()
    for _ in range(3):
        repo.prompt(repo.stop()["reason"])
    assert "reason" not in repo.stop()
