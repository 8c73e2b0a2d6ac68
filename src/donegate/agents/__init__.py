"""One module per kind of agent."""

from typing import Any

from donegate.registry import Registry

PROGRAMS = {
    "claude-code": "donegate.agents.programs.claude_code:ClaudeCode",
    "codex": "donegate.agents.programs.codex:Codex",
    "gemini-cli": "donegate.agents.programs.gemini_cli:GeminiCli",
    "opencode": "donegate.agents.programs.opencode:OpenCode",
    "mini-swe-agent": "donegate.agents.programs.mini_swe_agent:MiniSweAgent",
}

# Each is a subclass of `Program`, or is called with the `AgentOptions` and gives an `Agent`.
AGENTS: Registry[Any] = Registry(
    "agents",
    {
        **PROGRAMS,
        "builtin": "donegate.agents.builtin:make_agent",
        "command": "donegate.agents.command:make_agent",
        "python": "donegate.agents.imported:make_agent",
        "script": "donegate.agents.scripted:make_agent",
        "noop": "donegate.agents.scripted:make_noop",
    },
    fits=callable,
    must_be="a class or function that takes the options and makes an agent",
)
