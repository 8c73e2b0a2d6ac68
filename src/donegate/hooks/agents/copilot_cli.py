"""GitHub Copilot CLI. A prompt has no id, a refusal comes back as a prompt, and only the transcript has the reply."""

import os
import re
import time

from donegate.hooks.agents.base import Event, Fields, HookedAgent, last_rows

_SECONDS_TO_CATCH_UP = 2  # the transcript is written about 0.1 s late


class CopilotCli(HookedAgent):
    name = "copilot-cli"
    settings = ".github/hooks/donegate.json"
    trust = (
        "Start Copilot CLI anew in this folder and trust the folder. Until then it skips the hook. "
        "It reads .github/hooks only at the top of the repository."
    )
    layout = "flat"
    home_variable = "COPILOT_PROJECT_DIR"
    default_timeout = 30

    def event(self, fields: Fields) -> Event:
        event = super().event(fields)
        event.is_news = event.prompt.startswith("<system_notification>")
        if event.kind == "stop" and event.transcript:
            rows = _rows_up_to(fields.text("timestamp"), event.transcript)
            own = [row for row in rows if "agentId" not in row]
            event.reply, event.is_planning, event.is_waiting = _reply(own), _is_planning(own), _is_waiting(rows)
        return event

    def kind_of(self, fields: Fields) -> str:
        # A sub-agent has prompts and stops of its own. Its work is checked when the main agent stops.
        return "ignored" if "parent_agent_id" in fields else super().kind_of(fields)

    def has_sent(self, fields: Fields) -> bool:
        # The variable alone could have been inherited by a Claude Code that Copilot started.
        return self.home_variable in os.environ and "timestamp" in fields and "prompt_id" not in fields

    def answer(self, to_agent: str, to_user: str) -> dict[str, object]:
        """It drops a `systemMessage`. It shows a line of progress, which then counts as no answer."""
        if to_user and not to_agent:
            return {"type": "progress", "message": to_user}
        return super().answer(to_agent, "")


def _rows_up_to(moment: str, transcript: str) -> list[Fields]:
    """No rows if the transcript never gets that far, since an earlier reply must not be taken for this one."""
    deadline = time.monotonic() + _SECONDS_TO_CATCH_UP
    while time.monotonic() < deadline:
        rows = last_rows(transcript)
        if any(row.text("timestamp") >= moment for row in rows):
            return rows
        time.sleep(0.02)
    return []


def _reply(rows: list[Fields]) -> str:
    for row in reversed(rows):
        if row.text("type") == "user.message":
            break
        if row.text("type") == "assistant.message":
            return row.part("data").text("content")
    return ""


def _is_planning(rows: list[Fields]) -> bool:
    modes = [row.part("data").text("agentMode", "newMode") for row in reversed(rows)]
    return next(filter(None, modes), "") == "plan"


def _is_waiting(rows: list[Fields]) -> bool:
    """Whether a shell command or a sub-agent has begun and not ended."""
    running: set[str] = set()
    for row in rows:
        kind, data = row.text("type"), row.part("data")
        if kind in ("session.shutdown", "session.resume"):
            running.clear()
        elif kind == "subagent.started":
            running.add(row.text("agentId"))
        elif kind in ("subagent.completed", "subagent.failed"):
            running.discard(row.text("agentId"))
        elif kind == "system.notification":
            running.discard(data.part("kind").text("shellId", "agentId"))
        elif kind == "tool.execution_complete":
            last_line = data.part("result").text("content").rstrip().rpartition("\n")[2]
            if shell := re.match(r"<.*?(?:shellId|id): ([^\s>]+)", last_line):
                if re.search("started in|still running", last_line):
                    running.add(shell[1])
                else:
                    running.discard(shell[1])
    return bool(running)
