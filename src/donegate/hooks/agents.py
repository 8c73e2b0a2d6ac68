"""Where each agent keeps its hooks, and what it calls things. One reply works for all of them."""


class HookedAgent:
    def __init__(
        self,
        name: str,
        settings: str,
        events: tuple[str, str],
        trust: str,
        *,
        ticks_per_second: int = 1,
        default_timeout: int = 600,
    ) -> None:
        self.name, self.settings, self.trust = name, settings, trust
        self.prompt_event, self.stop_event = events
        self.ticks_per_second, self.default_timeout = ticks_per_second, default_timeout


AGENTS = {
    agent.name: agent
    for agent in (
        HookedAgent(
            "claude-code",
            ".claude/settings.json",
            ("UserPromptSubmit", "Stop"),
            "Start Claude Code anew in this folder, and trust the folder if it asks. /hooks shows the hook.",
        ),
        HookedAgent(
            "codex",
            ".codex/hooks.json",
            ("UserPromptSubmit", "Stop"),
            "Start Codex in this folder, trust the project, and approve both donegate hooks in /hooks, again after "
            "each change of them. Until then Codex skips them without a word.",
        ),
        HookedAgent(
            "gemini-cli",
            ".gemini/settings.json",
            ("BeforeAgent", "AfterAgent"),
            "Start Gemini CLI in this folder and trust the folder. With --skip-trust alone it skips the hook.",
            ticks_per_second=1000,
            default_timeout=60,
        ),
    )
}
