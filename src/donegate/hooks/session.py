"""One conversation of an agent, in one checkout."""

import os
import time

from donegate.errors import InputError
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.agents import HookedAgent
from donegate.hooks.memory import Memory, Request
from donegate.hooks.tree import Tree, top_of


class Session:
    def __init__(self, agent: HookedAgent, cwd: str, name: str) -> None:
        self.agent, self.began = agent, time.monotonic()
        self.top, self.project, self.memory = _locate(cwd, f"{agent.name} {name}")
        self.tree = Tree(self.top, self.memory.folder)

    def new_request(self, key: str, tree: str) -> Request:
        return Request(key, self.project, tree, self._files(self.project))

    def rewritten(self, request: Request) -> list[str]:
        """The gate's own files that are no longer as they were at the prompt, whether git ignores them or not."""
        return [name for name, text in self._files(request.project).items() if text != request.files.get(name)]

    def _files(self, project: str) -> dict[str, str | None]:
        names = SETTINGS_FILE, BASELINE_FILE, self.agent.settings
        return {name: _text(os.path.join(project, name)) for name in names}


def project_of(folder: str) -> str | None:
    """The nearest folder with a donegate.toml, up to the top of the repository."""
    while not os.path.isfile(os.path.join(folder, SETTINGS_FILE)):
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def _locate(cwd: str, session: str) -> tuple[str, str, Memory]:
    """The agent may have left the project's folder, or removed its settings."""
    homes = (os.environ.get(name) for name in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"))
    folders = [os.path.realpath(folder) for folder in (cwd, *homes) if folder]
    for folder in folders:
        if top := top_of(folder):
            memory = Memory(top, session)
            if project := request.project if (request := memory.request()) else project_of(folder):
                return top, project, memory
    if not top_of(folders[0]):
        raise InputError(f"{folders[0]} is not in a git repository, so it can't tell what changed")
    raise InputError(f"there is no {SETTINGS_FILE} in {folders[0]} or above; `donegate hook install` writes one")


def _text(path: str) -> str | None:
    """Byte for byte. It is decoded only if it is needed."""
    try:
        with open(path, "rb") as file:
            return file.read().decode("latin-1")
    except OSError:
        return None
