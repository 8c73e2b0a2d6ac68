"""Cursor's stream and its stored session."""

from contextlib import suppress

import pytest

from donegate.errors import InputError
from donegate.trajectory.interpret import interpret
from donegate.trajectory.model import Usage
from donegate.trajectory.verification import since_last_edit
from donegate.transcripts import read_transcript
from tests.transcripts import samples
from tests.transcripts.test_formats import misshapen

INIT = {"type": "system", "subtype": "init", "apiKeySource": "login", "cwd": "/w", "session_id": "s", "model": "Auto"}
RESULT = {"type": "result", "subtype": "success", "duration_api_ms": 1, "session_id": "s", "request_id": "r"}


@pytest.fixture
def read(tmp_path):
    return lambda *rows: read_transcript(samples.write_lines(tmp_path / "s.jsonl", rows))


def streamed(role, text, **more):
    return {"type": role, "message": {"role": role, "content": [{"type": "text", "text": text}]}, **more}


def called(tool, result, **arguments):
    record = {"type": "tool_call", "call_id": tool}
    return [
        {**record, "subtype": "started", "tool_call": {f"{tool}ToolCall": {"args": arguments}}},
        {**record, "subtype": "completed", "tool_call": {f"{tool}ToolCall": {"result": result}}},
    ]


def stored(role, text, *uses):
    blocks = [{"type": "tool_use", "name": name, "input": arguments} for name, arguments in uses]
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *blocks]}}


def asked(text):
    return stored("user", f"<timestamp>Monday</timestamp>\n<user_query>\n{text}\n</user_query>")


STREAM = [
    INIT,
    streamed("user", "Fix it."),
    streamed("assistant", "Editing.", model_call_id="m", timestamp_ms=1),
    *called("edit", {"success": {}}, path="/w/a.py"),
    *called("shell", {"success": {"exitCode": 0, "stdout": "1 passed in 0.1s"}}, command="pytest", workingDirectory=""),
    streamed("assistant", "Done."),
    {**RESULT, "usage": {"inputTokens": 70, "outputTokens": 5, "cacheReadTokens": 20, "cacheWriteTokens": 10}},
]
SESSION = [
    asked("Fix it."),
    stored("assistant", "Editing.\n\n[REDACTED]", ("StrReplace", {"path": "a.py"}), ("Delete", {"path": "b.py"})),
    stored("assistant", "[REDACTED]", ("ApplyPatch", "*** Begin Patch\n*** Add File: c.py\n+x\n*** End Patch")),
    stored("assistant", "", ("Shell", {"command": "pytest", "working_directory": "api"})),
    stored("user", "<user_query>Briefly inform the user about the task result.</user_query>"),
    stored("assistant", "Done.\n\n[REDACTED]"),
    stored("assistant", "[REDACTED]"),
    {"type": "turn_ended", "status": "success"},
]


def test_a_stream_has_calls_with_their_results(read):
    found = read(*STREAM)
    interpret(found)
    assert (found.agent, found.model, found.workdir, found.usage) == ("cursor", "Auto", "/w", Usage(100, 5, 20))
    assert [step.message for step in found.steps] == ["Fix it.", "Editing.", "", "Done."]
    assert (found.calls[0].paths, since_last_edit(found).verified()) == (["a.py"], True)


def test_claude_codes_stream_is_not_taken_for_cursors(read):
    assert read({**INIT, "apiKeySource": "none", "tools": ["Bash"]}).agent == "claude-code"
    assert read({**RESULT, "num_turns": 1}).agent == "claude-code"


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"success": {"stdout": "ok"}}, ("ok", 0, False)),
        ({"isBackground": False, "failure": {"exitCode": 2, "stdout": "a", "stderr": "b"}}, ("ab", 2, False)),
        ({"failure": {"exitCode": 1, "aborted": True}}, ("", None, False)),
        ({"success": {"exitCode": 0, "interleavedOutput": ".."}, "isBackground": True}, ("..", None, False)),
        ({"timeout": {}}, ("", None, False)),
        ({"permissionDenied": {"error": "Blocked"}}, ("Blocked", None, True)),
        ({"rejected": {"reason": ""}}, ("", None, True)),
    ],
)
def test_only_a_command_that_ended_has_an_exit_code(read, result, outcome):
    (call,) = read(*called("shell", result, command="pytest")).calls
    assert (call.output, call.exit_code, call.failed) == outcome


def test_a_refused_edit_has_failed(read):
    assert read(*called("edit", {"error": {"error": "No match"}}, path="a.py")).calls[0].failed


def test_a_message_in_pieces_is_said_once(read):
    pieces = [streamed("assistant", piece, timestamp_ms=1) for piece in ("Do", "ne.")]
    assert read(INIT, *pieces).reply == read(INIT, *pieces, streamed("assistant", "Done.")).reply == "Done."


def test_a_subagents_calls_come_with_its_result(read):
    edit = {"toolCall": {"editToolCall": {"args": {"path": "a.py"}, "result": {"success": {}}}}}
    found = read(*called("task", {"success": {"conversationSteps": [edit, {"assistantMessage": {"text": "Done."}}]}}))
    assert ([(call.tool, call.subagent) for call in found.calls], found.reply) == (
        [("task", False), ("edit", True)],
        "",
    )


def test_a_result_alone_records_no_calls(read):
    found = read({**RESULT, "result": "Done."})
    assert (found.agent, found.reply, found.records_calls) == ("cursor", "Done.", False)


def test_a_stored_session_does_not_tell_whether_a_check_passed(read):
    found = read(*SESSION)
    assert [step.message for step in found.steps] == ["Fix it.", "Editing.", "", "", "Done."]
    assert [call.paths for call in found.calls if call.kind == "edit"] == [["a.py"], ["b.py"], ["c.py"]]
    command = found.calls[-1]
    assert (command.command, command.cwd, command.exit_code, command.failed) == ("pytest", "api", None, False)
    interpret(found)
    assert (found.records_calls, since_last_edit(found).verified()) == (True, None)


def test_a_stored_session_without_calls_may_have_left_them_out(read):
    assert not read(asked("Fix it."), stored("assistant", "Done.")).records_calls


@pytest.mark.parametrize(("said", "error"), [("Out of quota", "Out of quota"), ("User aborted request", None)])
def test_an_interruption_is_no_error(read, said, error):
    assert read(asked("Fix it."), {"type": "turn_ended", "status": "error", "error": said}).error == error


def test_a_subagents_file_is_found_by_its_prompt(read, tmp_path):
    for name, task in (("1", "Other."), ("2", "Edit.")):
        rows = [asked(task), stored("assistant", "Writing.", ("Write", {"path": f"{name}.py"}))]
        samples.write_lines(tmp_path / f"subagents/{name}.jsonl", rows)
    calls = read(stored("assistant", "", ("Task", {"prompt": "Edit."}), ("Shell", {"command": "ls"}))).calls
    assert [(call.paths, call.subagent) for call in calls] == [([], False), (["2.py"], True), ([], False)]


@pytest.mark.parametrize("whole", [STREAM, SESSION], ids=["stream", "session"])
def test_any_value_may_have_the_wrong_shape(read, whole):
    for rows in filter(lambda rows: isinstance(rows, list), misshapen(whole)):
        with suppress(InputError):
            interpret(read(*rows))
