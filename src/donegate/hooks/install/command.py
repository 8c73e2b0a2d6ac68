"""The shell command that an agent runs. It names no path of this machine, so it can be committed."""

import json
import re
import subprocess
from pathlib import Path

from donegate.hooks.agents import AGENTS, HookedAgent
from donegate.hooks.agents.base import MARK

_NOT_INSTALLED = "Warning: install donegate to have work in this project checked."

# Only if donegate is neither on the PATH nor in ./.venv, git is asked where else a .venv may be: in the folders above,
# up to the top of the repository, and at the same places in the main checkout of a linked worktree.
# Gemini CLI would paste its own value for a plain $PATH into the command, but leaves ${PATH-} to the shell.
_SEARCH = (
    "PATH=${PATH-}:$(pwd)/.venv/bin; command -v donegate >/dev/null || "
    'for top in "$(git rev-parse --show-toplevel)" "$(git rev-parse --path-format=absolute --git-common-dir)/.."; '
    'do sub=/$(git rev-parse --show-prefix); while [ "$sub" ]; '
    "do sub=${sub%/*}; PATH=${PATH-}:$top$sub/.venv/bin; done; done"
)
_EARLIER_COMMAND = rf"""(PATH="[^"]*" )?{MARK} [\w-]+( \|\| echo '[^']*')?"""


def script(agent: HookedAgent) -> str:
    """POSIX shell code without a single quote. Without donegate it only warns."""
    # Claude Code starts hooks wherever its shell has gone.
    go_home = 'cd "${CLAUDE_PROJECT_DIR:-.}"; ' if agent.name == "claude-code" else ""
    warning = json.dumps(agent.answer("", _NOT_INSTALLED))
    return f"{go_home}{_SEARCH}; {MARK} {agent.name} || echo {json.dumps(warning)}"


def command(agent: HookedAgent) -> str:
    """One simple command, so that it works in whichever shell the agent uses, and however that feeds it the event."""
    return f"sh -c '{script(agent)}'"


def is_untouched(text: str) -> bool:
    """The command is as this or an earlier release wrote it, and holds nothing of the user's."""
    return text in map(command, AGENTS.values()) or re.fullmatch(_EARLIER_COMMAND, text) is not None


def is_on_the_path(project: Path) -> bool:
    """Whether the command will find donegate."""
    search = ["/bin/sh", "-c", f"{_SEARCH}; command -v donegate"]
    return subprocess.run(search, cwd=project, capture_output=True, check=False).returncode == 0
