"""Gemini CLI. A prompt has no id, and a refusal comes back as a prompt."""

from donegate.hooks.agents.base import Event, Fields, HookedAgent


class GeminiCli(HookedAgent):
    name = "gemini-cli"
    settings = ".gemini/settings.json"
    trust = "Start Gemini CLI in this folder and trust the folder. With --skip-trust alone it skips the hook."
    prompt_event = "BeforeAgent"
    stop_event = "AfterAgent"
    home_variable = "GEMINI_PROJECT_DIR"
    ticks_per_second = 1000
    default_timeout = 60

    def event(self, fields: Fields) -> Event:
        event = super().event(fields)
        event.reply, event.repeats_replies = fields.text("prompt_response"), True
        return event
