"""The agents that can call the hook: one module for each, which says where it keeps hooks and what it calls things."""

import json
import os

from donegate.errors import InputError
from donegate.hooks.agents.base import MARK, Event, Fields, HookedAgent, text_of
from donegate.hooks.agents.claude_code import ClaudeCode
from donegate.hooks.agents.codex import Codex
from donegate.hooks.agents.copilot_cli import CopilotCli
from donegate.hooks.agents.cursor import Cursor
from donegate.hooks.agents.gemini_cli import GeminiCli
from donegate.hooks.agents.opencode import OpenCode

__all__ = ["AGENTS", "Event", "HookedAgent", "event_of"]

AGENTS: dict[str, HookedAgent] = {
    agent.name: agent for agent in (ClaudeCode(), Codex(), GeminiCli(), CopilotCli(), OpenCode(), Cursor())
}


def event_of(agent: HookedAgent, stdin: bytes) -> Event:
    """Read what was sent to `donegate hook run AGENT`. Raises InputError if that is no event of the agent's."""
    try:
        values = json.loads(stdin.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InputError(f"its input is not a JSON object: {stdin[:60]!r}")
    fields = Fields(values)
    if isinstance(agent, ClaudeCode) and (guest := _guest(fields)):
        if _has_own_hook(guest):
            return Event(guest, "ignored")
        guest.settings = agent.settings  # that is where its time-out is
        agent = guest
    event = agent.event(fields)
    # Without a name, every conversation would share one count.
    if not event.session:
        raise InputError("its input names no session_id")
    return event


def _guest(fields: Fields) -> HookedAgent | None:
    """The agent that has sent this event, if it is one that runs Claude Code's hooks besides its own."""
    return next((type(agent)() for agent in AGENTS.values() if agent.has_sent(fields)), None)


def _has_own_hook(agent: HookedAgent) -> bool:
    return f"{MARK} {agent.name}" in text_of(os.path.join(os.environ.get(agent.home_variable, ""), agent.settings))
