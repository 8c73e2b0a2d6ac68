"""GitHub Copilot CLI's events."""

from contextlib import suppress

import pytest

from donegate.errors import InputError
from donegate.trajectory.interpret import interpret
from donegate.trajectory.model import Usage
from donegate.transcripts import read_transcript
from tests.support.hooked_programs import converse
from tests.support.model_script import Run, Say, Use
from tests.support.programs import isolated
from tests.transcripts import samples
from tests.transcripts.test_formats import misshapen

RUNNING = "<command with shellId: 7 is still running after 30 seconds. Use read_bash to continue waiting.>"
ENDED = "<shellId: 7 completed with exit code 1>"


@pytest.fixture
def read(tmp_path):
    return lambda *rows: read_transcript(samples.write_lines(tmp_path / "events.jsonl", rows))


def event(name, /, **data):
    return {"type": name, "data": data}


def use(key, tool, arguments, answer, success=True, **more):
    request = {"toolCallId": key, "name": tool, "arguments": arguments}
    outcome = {"result": {"content": answer}} if success else {"error": {"message": answer}}
    return [
        event("assistant.message", content="", toolRequests=[request], **more),
        event("tool.execution_start", toolCallId=key, toolName=tool, arguments=arguments, **more),
        event("tool.execution_complete", toolCallId=key, success=success, **outcome, **more),
    ]


def run(key, command, answer, **more):
    return use(key, "bash", {"command": command}, answer, **more)


def announced(code):
    return event("system.notification", kind={"type": "shell_completed", "shellId": "7", "exitCode": code})


def shutdown(sent, received):
    return event("session.shutdown", modelMetrics={"m": {"usage": {"inputTokens": sent, "outputTokens": received}}})


def test_a_session_of_the_real_program(tmp_path):
    project, home = tmp_path / "project", tmp_path / "home"
    project.mkdir()
    file = str(project / "a.py")
    script = [
        Use("create", {"path": file, "file_text": "x = 1\n"}),
        Use("edit", {"path": file, "old_str": "absent", "new_str": "y"}),
        Use("bash", {"command": "sleep 1; echo late; exit 4", "description": "Wait", "mode": "async", "shellId": "s"}),
        Use("read_bash", {"shellId": "s", "delay": 60}),
        Use("task", {"name": "aide", "description": "Look", "prompt": "Look.", "agent_type": "general-purpose"}),
        Run("cat a.py"),
        "I have looked.",
        Say("Done.", cached_tokens=7),
    ]
    session = isolated(home, converse, "copilot-cli", project, "Fix it.", script)

    (stored,) = home.glob(".copilot/session-state/*/events.jsonl")
    found = read_transcript(stored)

    assert (found.agent, found.model, found.workdir, found.reply) == ("copilot-cli", "scripted", str(project), "Done.")
    assert [step.message for step in found.steps if step.message] == ["Fix it.", "Done."]
    assert [(call.paths, call.failed) for call in found.calls if call.kind == "edit"] == [
        ([file], False),
        ([file], True),
    ]
    commands = [(call.output, call.exit_code, call.subagent) for call in found.calls if call.kind == "shell"]
    assert commands == [("late", 4, False), ("x = 1", 0, True)]
    assert found.usage == Usage(100 * len(session.requests), 10 * len(session.requests), 7)


@pytest.mark.parametrize("tool", ["bash", "powershell"])
@pytest.mark.parametrize(
    ("answer", "success", "outcome"),
    [
        (f"1 failed\n{ENDED}", True, ("1 failed", 1, False)),
        ("ok\n<exited with exit code 0>", True, ("ok", 0, False)),
        (f"<exited with exit code 0>\n{ENDED}", True, ("<exited with exit code 0>", 1, False)),
        (f"..\n{RUNNING}", True, ("..", None, False)),
        ("<command started in detached background with shellId: 7>", True, ("", None, False)),
        ("Permission was denied", False, ("Permission was denied", None, True)),
    ],
)
def test_the_line_after_the_output_says_how_a_command_ended(read, tool, answer, success, outcome):
    (call,) = read(*use("a", tool, {"command": "pytest"}, answer, success)).calls
    assert (call.command, call.output, call.exit_code, call.failed) == ("pytest", *outcome)


@pytest.mark.parametrize(
    ("later", "output", "exit_code"),
    [
        (use("b", "read_bash", {"shellId": "7"}, f"one\ntwo\n{ENDED}"), "one\ntwo", 1),
        (use("b", "read_bash", {"shellId": "7"}, f"two\n{ENDED}"), "one\ntwo", 1),
        (use("b", "read_bash", {"shellId": "8"}, f"two\n{ENDED}"), "one", None),
        (use("b", "read_bash", {"shellId": "7"}, "No such shell", success=False), "one", None),
        ([announced(1)], "one\n[output truncated]", 1),
        ([announced(1), *use("b", "read_bash", {"shellId": "7"}, f"one\ntwo\n{ENDED}")], "one\ntwo", 1),
        ([*use("b", "stop_bash", {"shellId": "7"}, "<command with id: 7 stopped>"), announced(1)], "one", None),
        ([event("session.resume"), announced(1)], "one", None),
        ([*run("b", "sleep 60", RUNNING), announced(1)], "one", None),
    ],
)
def test_a_late_result_belongs_to_the_call_that_started_the_command(read, later, output, exit_code):
    first = read(*run("a", "pytest", f"one\n{RUNNING}"), *later).calls[0]
    assert (first.output, first.exit_code, first.failed) == (output, exit_code, False)


def test_tests_that_ended_well_have_not_failed_because_nobody_read_their_output(read):
    trajectory = read(*run("a", "pytest", RUNNING), announced(0))
    interpret(trajectory)
    assert trajectory.calls[0].passed is not False


@pytest.mark.parametrize(
    ("tool", "arguments", "kind", "paths"),
    [
        ("view", {"path": "a.py"}, "read", ["a.py"]),
        ("create", {"path": "a.py"}, "edit", ["a.py"]),
        ("create", {"title": "A meeting"}, "other", []),
        ("apply_patch", "*** Begin Patch\n*** Update File: a.py\n*** End Patch", "edit", ["a.py"]),
        ("rg", {"pattern": "x", "paths": "src"}, "search", ["src"]),
    ],
)
def test_file_tools_name_their_paths(read, tool, arguments, kind, paths):
    (call,) = read(*use("a", tool, arguments, "")).calls
    assert (call.kind, call.paths) == (kind, paths)


def test_an_edit_that_never_started_changed_nothing(read):
    asked, started, _ = use("a", "edit", {"path": "a.py"}, "")
    assert read(asked, event("abort")).calls[0].failed
    assert not read(asked, started).calls[0].failed


def test_injected_messages_are_no_prompts(read):
    trajectory = read(
        event("user.message", content="Fix it.", transformedContent="<current_datetime>now</current_datetime>Fix it."),
        event("user.message", content="How to deploy", source="skill-deploy"),
        event("user.message", content="<system_notification>It ended.</system_notification>"),
        {**event("user.message", content="Look around."), "agentId": "x"},
    )
    assert [step.message for step in trajectory.steps] == ["Fix it."]


def test_a_subagent_in_the_background_keeps_its_place_in_time_and_has_no_say(read):
    trajectory = read(
        *use("a", "task", {"mode": "background"}, "Started."),
        *run("b", "pytest", ENDED),
        event("assistant.message", content="Done."),
        *use("c", "edit", {"path": "a.py"}, "", parentToolCallId="a"),
        event("assistant.message", content="All tests pass.", parentToolCallId="a"),
        {**event("session.error", message="Overloaded"), "agentId": "x"},
    )
    assert [(call.tool, call.subagent) for call in trajectory.calls] == [
        ("task", False),
        ("bash", False),
        ("edit", True),
    ]
    assert (trajectory.reply, trajectory.error) == ("Done.", None)


def test_the_summary_of_an_autopilot_is_its_reply(read):
    rows = use("a", "task_complete", {"summary": "Fixed."}, "Fixed.")
    assert read(*rows, event("session.task_complete", summary="Fixed.", success=True)).reply == "Fixed."


def test_a_command_runs_where_the_session_was_resumed(read):
    start, resume = event("session.start", context={"cwd": "/a"}), event("session.resume", context={"cwd": "/b"})
    trajectory = read(start, *run("a", "ls", ENDED), resume, *run("b", "ls", ENDED))
    assert (trajectory.workdir, [call.cwd for call in trajectory.calls]) == ("/a", [None, "/b"])


@pytest.mark.parametrize("last", [shutdown(400, 20), shutdown(300, 10)], ids=["of the session", "of the run"])
def test_a_resumed_session_counts_each_run_once(read, last):
    reply = event("assistant.message", content="Done.", outputTokens=10)
    trajectory = read(reply, shutdown(100, 10), event("session.resume"), reply, last)
    assert [step.usage for step in trajectory.steps] == [Usage(100, 10), Usage(300, 10)]


def test_an_api_failure_is_no_error_once_the_work_went_on(read):
    rows = [event("user.message", content="Fix it."), event("session.error", message="Slow down", statusCode=429)]
    assert read(*rows, shutdown(0, 0)).error == "429: Slow down"
    assert read(*rows, event("assistant.message", content="Done.")).error is None


def test_any_value_may_have_the_wrong_shape(read):
    polled = use("b", "read_bash", {"shellId": "7"}, ENDED)
    whole = [*run("a", "pytest", RUNNING), announced(1), *polled, shutdown(1, 1)]
    for rows in filter(lambda rows: isinstance(rows, list), misshapen(whole)):
        with suppress(InputError):
            interpret(read(*rows))
