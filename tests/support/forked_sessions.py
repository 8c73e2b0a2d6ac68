"""Sessions that the real programs fork and rewind, with a scripted model. Call these through `isolated`."""

import json
from pathlib import Path

from tests.support.hooked_programs import converse
from tests.support.model_script import Run

_FIRST = [Run("touch a.py"), "All tests pass."]
_SECOND = [Run("touch b.py"), "Done."]


def fork(agent, project):
    """Returns the folder that holds both sessions."""
    first = json.loads(converse(agent, project, "Begin.", _FIRST).shown.splitlines()[0])
    if agent == "codex":
        converse(agent, project, "Go on.", _SECOND, f"fork {first['thread_id']} -")
        return Path.home() / ".codex/sessions"
    converse(agent, project, "Go on.", _SECOND, f"--resume {first['session_id']} --fork-session")
    return Path.home() / ".claude/projects"


def rewind_claude_code(project):
    """Of three turns, the second is taken back. Returns the session's file."""
    converse("claude-code", project, "Begin.", _FIRST)
    [file] = Path.home().glob(".claude/projects/*/*.jsonl")
    *_, reply = (record for record in map(json.loads, file.read_text().splitlines()) if record["type"] == "assistant")
    converse("claude-code", project, "Go on.", _SECOND, "--continue")
    back = f"--resume {file.stem} --resume-session-at {reply['uuid']}"
    converse("claude-code", project, "No, the other one.", [Run("touch c.py"), "Done."], back)
    return file
