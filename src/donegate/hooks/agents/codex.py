"""Codex."""

from donegate.hooks.agents.base import Event, Fields, HookedAgent


class Codex(HookedAgent):
    name = "codex"
    settings = ".codex/hooks.json"
    trust = (
        "Start Codex in this folder, trust the project, and approve both donegate hooks in /hooks, again after "
        "each change of them. Until then Codex skips them without a word."
    )

    def event(self, fields: Fields) -> Event:
        event = super().event(fields)
        event.key = fields.text("turn_id", "prompt_id")
        event.is_news = "agent_id" in fields  # it instructs a sub-agent
        return event
