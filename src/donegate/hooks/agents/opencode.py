"""OpenCode. It has no hooks, so a plugin of ours (install/opencode.js) calls in Claude Code's protocol."""

from donegate.hooks.agents.base import Event, Fields, HookedAgent


class OpenCode(HookedAgent):
    name = "opencode"
    settings = ".opencode/plugins/donegate.js"
    trust = "Start OpenCode anew in this folder. It loads the plugin without asking."
    layout = "plugin"

    def event(self, fields: Fields) -> Event:
        event = super().event(fields)
        event.is_news, event.is_waiting = fields.flag("is_news"), fields.flag("is_waiting")
        return event
