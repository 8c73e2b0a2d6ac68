"""The agents that can call the hook: one module for each, which says where it keeps hooks and what it calls things."""

import json

from donegate.errors import InputError
from donegate.hooks.agents.base import Event, Fields, HookedAgent
from donegate.hooks.agents.claude_code import ClaudeCode
from donegate.hooks.agents.codex import Codex
from donegate.hooks.agents.gemini_cli import GeminiCli

__all__ = ["AGENTS", "Event", "HookedAgent", "event_of"]

AGENTS: dict[str, HookedAgent] = {agent.name: agent for agent in (ClaudeCode(), Codex(), GeminiCli())}


def event_of(agent: HookedAgent, stdin: bytes) -> Event:
    """Read what was sent to `donegate hook run AGENT`. Raises InputError if that is no event of the agent's."""
    try:
        values = json.loads(stdin.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InputError(f"its input is not a JSON object: {stdin[:60]!r}")
    event = agent.event(Fields(values))
    # Without a name, every conversation would share one count.
    if not event.session:
        raise InputError("its input names no session_id")
    return event
