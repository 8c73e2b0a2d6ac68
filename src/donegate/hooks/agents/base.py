"""What the hook needs to know of an agent. Most agents follow Claude Code's protocol, so that is the default."""

import os

from donegate.errors import InputError


class Fields:
    """The JSON object that an agent sends. A field of the wrong type counts as missing."""

    def __init__(self, values: object) -> None:
        self._values = values if isinstance(values, dict) else {}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def text(self, *names: str) -> str:
        """The first of these fields that holds any."""
        return next((value for name in names if (value := self._values.get(name)) and isinstance(value, str)), "")

    def flag(self, name: str) -> bool:
        return self._values.get(name) is True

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

    def answer(self, to_agent: str, to_user: str) -> dict[str, str]:
        """The JSON to print. Any words for the agent send it back to work."""
        answer = {"decision": "block", "reason": to_agent} if to_agent else {}
        return answer | ({"systemMessage": to_user} if to_user else {})
