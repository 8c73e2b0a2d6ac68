"""Claude Code."""

from donegate.hooks.agents.base import Event, Fields, HookedAgent


class ClaudeCode(HookedAgent):
    name = "claude-code"
    settings = ".claude/settings.json"
    trust = "Start Claude Code anew in this folder, and trust the folder if it asks. /hooks shows the hook."
    home_variable = "CLAUDE_PROJECT_DIR"

    def event(self, fields: Fields) -> Event:
        event = super().event(fields)
        event.key = fields.text("prompt_id")
        # Other programs read these settings too, and may hand a refusal back as a prompt with a new id.
        event.is_news = "agent_id" in fields or event.prompt.startswith(("<task-notification>", "[donegate]"))
        states = {Fields(task).text("status") for task in fields.items("background_tasks")}
        event.is_waiting = bool(states & {"running", "pending"})
        return event
