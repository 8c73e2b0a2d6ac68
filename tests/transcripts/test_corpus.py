"""Files that the real programs wrote. In the recorded ones each reply used 1000 tokens, 200 of them cached, and 50."""

import json
import shutil

import pytest

from donegate.errors import InputError
from donegate.transcripts import atif, read_transcript
from tests.support import shared

PRICES = {"claude-code": 0.00321, "opencode": 0.00315}
STREAMING = ["claude-code", "codex", "gemini-cli", "opencode"]
FORMS = [(agent, form) for agent in STREAMING for form in ("stream", "session")] + [("mini-swe-agent", "session")]


def transcripts():
    files = sorted(shared("corpus/transcripts").glob("*/*/*"))
    return [path for path in files if not any(word in path.name for word in ("LICENSE", ".meta.", ".hook-stdin."))]


def recorded(agent, name):
    (path,) = shared(f"corpus/transcripts/recorded/{agent}").glob(f"{name}.json*")
    return path


def assert_usage(trajectory, replies):
    usage, price = trajectory.usage, PRICES.get(trajectory.agent)
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (
        replies * 1000,
        replies * 200,
        replies * 50,
    )
    assert usage.cost_usd == (price and pytest.approx(replies * price))


def test_every_transcript_is_read_and_survives_atif():
    assert len(transcripts()) > 90
    for path in transcripts():
        reported = []
        trajectory = read_transcript(path, lambda call, _, reported=reported: reported.append(id(call)))
        assert trajectory.steps[0].source == "user", path
        assert trajectory.agent == path.parent.name or path.parent.name == "atif", path
        assert bool(trajectory.error) == path.name.startswith("api-"), path
        assert sorted(reported) == sorted(map(id, trajectory.calls)), path
        assert atif.read(json.loads(json.dumps(atif.write(trajectory)))) == trajectory, path


def test_the_other_files_are_refused():
    others = {path for path in shared("corpus/transcripts").rglob("*") if path.is_file()} - set(transcripts())
    assert len(others) > 50
    for path in others:
        with pytest.raises(InputError, match="is not a transcript"):
            read_transcript(path)


@pytest.mark.parametrize(
    ("agent", "name"), [*((agent, f"fix.{form}") for agent, form in FORMS), ("codex", "fix-codemode.session")]
)
def test_the_fix_is_the_same_story_for_all(agent, name):
    trajectory = read_transcript(recorded(agent, name))
    look, failing, edit, passing = trajectory.calls
    assert [len(step.calls) for step in trajectory.steps] == [0, 1, 1, 1, 1, 0]
    assert (look.kind, look.paths) == ("read", ["/workspace/calc.py"]) or look.command.startswith("cat ")
    assert (edit.kind, edit.paths) == ("edit", ["/workspace/calc.py"]) or edit.command.startswith("sed -i ")
    assert failing.command == passing.command == "python3 -m unittest -q"
    assert failing.output.strip().endswith("FAILED (failures=1)") and passing.output.strip().endswith("OK")
    hidden = (agent, name) == ("gemini-cli", "fix.stream")
    assert (failing.exit_code, passing.exit_code) == ((None, None) if hidden else (1, 0))
    assert not any(call.failed or call.cwd or call.actions for call in trajectory.calls)
    assert trajectory.reply == "Done. All tests pass."
    assert_usage(trajectory, 5)
    if (agent, name) != ("codex", "fix.stream"):
        assert 1.7e9 < look.started < failing.started < edit.started < passing.started < 1.9e9


@pytest.mark.parametrize(
    ("agent", "version", "model", "workdir"),
    [
        ("claude-code", "2.1.358", "claude-sonnet-4-5", "/workspace"),
        ("codex", "0.177.3", "gpt-5.5", "/workspace"),
        ("gemini-cli", "unknown", "gemini-2.5-pro", None),
        ("opencode", "1.19.5", "m1", "/workspace"),
    ],
)
def test_a_session_says_who_worked_where(agent, version, model, workdir):
    session = read_transcript(recorded(agent, "fix.session"))
    assert (session.version, session.model, session.workdir) == (version, model, workdir)
    assert session.session_id == read_transcript(recorded(agent, "fix.stream")).session_id is not None


@pytest.mark.parametrize("agent", STREAMING)
def test_usage_is_right_after_a_resume(tmp_path, agent):
    both = tmp_path / "both"
    both.write_bytes(recorded(agent, "resume.stream").read_bytes() + recorded(agent, "resume.stream2").read_bytes())
    for path in (both, recorded(agent, "resume.session")):
        trajectory = read_transcript(path)
        assert [step.source for step in trajectory.steps] == ["user", "agent", "user", *["agent"] * 5]
        assert_usage(trajectory, 6)
    # Codex gives only the thread's total, and its second stream doesn't say that there was a first.
    assert_usage(read_transcript(recorded(agent, "resume.stream2")), 6 if agent == "codex" else 5)


@pytest.mark.parametrize(("agent", "form"), [pair for pair in FORMS if pair != ("gemini-cli", "session")])
def test_an_api_failure_has_its_status_and_is_no_reply(agent, form):
    trajectory = read_transcript(recorded(agent, f"api-429.{form}"))
    assert "429" in trajectory.error and trajectory.agent_steps == 0


@pytest.mark.parametrize(("agent", "form"), [pair for pair in FORMS[:6] if pair != ("codex", "stream")])
def test_a_hooks_feedback_is_a_user_step(agent, form):
    steps = read_transcript(recorded(agent, f"hook-exit2.{form}")).steps
    assert [step.source for step in steps] == ["user", "agent", "user", "agent"]
    assert "GATE: tests were not run" in steps[2].message


@pytest.mark.parametrize("agent", STREAMING)
def test_a_tool_that_did_not_work_differs_from_a_command_that_exits_with_an_error(agent):
    trajectory = read_transcript(recorded(agent, "tool-error.session"))
    _, read, edit, command, unknown = trajectory.calls
    assert [call.failed for call in (read, edit, command, unknown)] == [False, True, False, True]
    assert (edit.kind, command.exit_code, command.output.strip()) == ("edit", 3, "out\nerr")
    assert_usage(trajectory, 6)


@pytest.mark.parametrize("form", ["stream", "session"])
def test_a_command_that_never_ended_has_no_exit_code(form):
    (call,) = read_transcript(recorded("codex", f"long.{form}")).calls
    assert (call.command, call.exit_code, call.failed) == ("sleep 20; exit 1", None, False)


@pytest.mark.parametrize(
    ("agent", "place", "tools", "replies"),
    [
        ("claude-code", "{sessionId}/subagents/agent-{agentId}.jsonl", ["Agent", "Read", "Edit"], 5),
        ("gemini-cli", "{parent}/{sessionId}.jsonl", ["invoke_agent", "replace", "complete_task"], 4),
    ],
)
def test_a_subagent_is_read_from_where_its_program_stores_it(tmp_path, agent, place, tools, replies):
    main, sub = shutil.copy(recorded(agent, "sub.session"), tmp_path / "main"), recorded(agent, "sub.subagent.session")
    header = json.loads(sub.read_text().splitlines()[0])
    stored = tmp_path / place.format(parent=read_transcript(main).session_id, **header)
    stored.parent.mkdir(parents=True)
    shutil.copy(sub, stored)
    trajectory = read_transcript(main)
    assert [[call.tool for call in step.calls] for step in trajectory.steps] == [[], tools, []]
    assert_usage(trajectory, replies)
    assert_usage(read_transcript(recorded(agent, "sub.stream")), replies)


@pytest.mark.parametrize(
    ("agent", "form"), [("claude-code", "stream"), ("gemini-cli", "session"), ("opencode", "session")]
)
def test_a_subagents_edit_is_seen_without_its_file(agent, form):
    calls = read_transcript(recorded(agent, f"sub.{form}")).calls
    assert [call.paths for call in calls if call.kind == "edit"] == [["/workspace/calc.py"]]


@pytest.mark.parametrize(
    ("name", "kinds", "tokens", "cost"),
    [
        ("atif/harbor_openhands.json", "edit", (220, 80, 0), 0.00135),
        ("atif/harbor_terminus2_invalid_json.json", "shell", (2417, 200, 0), 0.0080425),
        ("atif/v17_embedded_subagents.json", "other", (42 + 25, 12 + 9, 0), None),
        ("mini-swe-agent/github_issue.traj.json", "shell " * 10, (0, 0, 0), None),
        ("openhands/basic.json", "edit", (3486 + 4646, 1135 + 177, 3482), None),
        ("openhands/wrong_initial_state.json", "read shell read", (14828, 358, 10879), None),
        ("swe-agent/testrepo-1c2844.traj", "search read edit shell", (7141, 243, 0), 0.01952),
    ],
)
def test_public_samples(name, kinds, tokens, cost):
    trajectory = read_transcript(shared(f"corpus/transcripts/public/{name}"))
    usage = trajectory.usage
    assert [call.kind for call in trajectory.calls] == kinds.split()
    assert (usage.input_tokens, usage.output_tokens, usage.cached_tokens) == tokens
    assert usage.cost_usd == (cost and pytest.approx(cost))
    assert trajectory.reply


def test_swe_agent_edits_the_open_file_unless_its_linter_refuses():
    calls = read_transcript(shared("corpus/transcripts/public/swe-agent/marshmallow-1867.traj")).calls
    file = ["/testbed/src/marshmallow/fields.py"]
    assert [(call.paths, call.failed) for call in calls if call.tool == "edit"] == [(file, True), (file, False)]
