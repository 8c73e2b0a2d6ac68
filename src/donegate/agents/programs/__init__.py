"""The real coding agents, run inside the sandbox. A new one is a module with a `PROGRAM`, and a name here."""

from importlib import import_module

from donegate.agents.programs.base import Program

NAMES = ("claude-code", "codex", "gemini-cli", "opencode", "mini-swe-agent")


def program_named(name: str) -> type[Program]:
    program: type[Program] = import_module(f"{__name__}.{name.replace('-', '_')}").PROGRAM
    return program
