"""What the hook needs to know of an agent. Most agents follow Claude Code's protocol, so that is the default."""

import json
import os

from donegate.errors import InputError

MARK = "donegate hook run"  # by this a command in an agent's settings is known to be ours
_TAIL_BYTES = 1 << 20


class Fields:
    """A JSON object from an agent. A field of the wrong type counts as missing."""

    def __init__(self, values: object) -> None:
        self._values = values if isinstance(values, dict) else {}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def text(self, *names: str) -> str:
        """The first of these fields that holds any."""
        return next((value for name in names if (value := self._values.get(name)) and isinstance(value, str)), "")

    def flag(self, name: str) -> bool:
        return self._values.get(name) is True

    def number(self, name: str) -> int:
        value = self._values.get(name)
        return value if isinstance(value, int) else 0

    def part(self, name: str) -> "Fields":
        return Fields(self._values.get(name))

    def items(self, name: str) -> list[object]:
        value = self._values.get(name)
        return value if isinstance(value, list) else []


class Event:
    """One call of the hook, in words that belong to no agent."""

    def __init__(self, agent: "HookedAgent", kind: str) -> None:
        self.agent = agent  # the one that really calls, whichever the command names
        self.kind = kind  # "prompt", "stop" or "ignored"
        self.session = ""
        self.key = ""  # the same at a prompt and at all its stops, or empty if the agent has no such id
        self.cwd = "."
        self.home = ""  # the agent's project folder, if it tells
        self.transcript = ""
        self.prompt = ""
        self.is_news = False  # announced as a prompt, but not written by the user
        self.reply = ""
        self.repeats_replies = False  # the reply begins with all earlier replies to this prompt
        self.goes_on = False  # this stop follows a refusal
        self.is_planning = False
        self.is_waiting = False  # work of the agent's still runs in the background


class HookedAgent:
    name: str
    settings: str  # the project's file that holds the hook
    trust: str  # what the user must do before the agent runs the hook
    prompt_event = "UserPromptSubmit"
    stop_event = "Stop"
    reply_event = ""  # for an agent that tells its reply apart from the stop
    layout = "grouped"  # how the settings list hooks: "grouped" by matcher, "flat", or not at all but as a "plugin"
    limit_option = ""  # a limit of the agent's own on refusals, which we lift since the hook has one
    home_variable = ""
    ticks_per_second = 1
    default_timeout = 600

    def event(self, fields: Fields) -> Event:
        event = Event(self, self.kind_of(fields))
        event.transcript = fields.text("transcript_path")
        event.session = fields.text("session_id") or event.transcript
        event.home = os.environ.get(self.home_variable, "")
        event.cwd = fields.text("cwd") or event.home or "."
        event.prompt = fields.text("prompt")
        event.reply = fields.text("last_assistant_message")
        event.goes_on = fields.flag("stop_hook_active")
        event.is_planning = fields.text("permission_mode") == "plan"
        return event

    def kind_of(self, fields: Fields) -> str:
        kinds, name = {self.prompt_event: "prompt", self.stop_event: "stop"}, fields.text("hook_event_name")
        if name not in kinds:
            raise InputError(f"{self.name} calls it at {self.prompt_event} and {self.stop_event}, not {name or None}")
        return kinds[name]

    def has_sent(self, fields: Fields) -> bool:
        """Whether an event that came through Claude Code's settings is really this agent's."""
        return False

    def answer(self, to_agent: str, to_user: str) -> dict[str, object]:
        """The JSON to print. Any words for the agent send it back to work."""
        answer: dict[str, object] = {"decision": "block", "reason": to_agent} if to_agent else {}
        return answer | ({"systemMessage": to_user} if to_user else {})


def text_of(path: str) -> str:
    """The end of a file, which is all of a small one. Empty if it can't be read."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            return file.read().decode(errors="replace")
    except (OSError, ValueError):
        return ""


def last_rows(transcript: str) -> list[Fields]:
    """The last rows of a file of JSON lines, without any that is cut off."""
    rows = []
    for line in text_of(transcript).split("\n"):
        try:
            rows.append(Fields(json.loads(line)))
        except (ValueError, RecursionError):
            continue
    return rows
