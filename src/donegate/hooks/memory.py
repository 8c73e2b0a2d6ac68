"""What the hook remembers between calls. It is kept outside the project, for each worktree and conversation."""

import json
import os
import time
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KEPT_FOR = 14 * 24 * 3600
_PASS_HOLDS_FOR = 3600  # a tree says nothing of ignored files, such as installed packages


class Request:
    """One prompt of the user's, and all the stops that follow it."""

    def __init__(self, key: str, project: str, tree: str, files: dict[str, str | None]) -> None:
        self.key, self.project = key, project
        self.tree = tree
        """The checkout when the prompt began."""
        self.files = files
        """The settings at that time, by their paths in the project, so that the agent can't loosen them."""
        self.must_check = False
        """The work began before `tree`, so "nothing changed" can't be known."""
        self.is_open = True
        """The agent has not been let go."""
        self.overrides = 0
        self.decision = ""
        self.asked = False
        """About weakened tests."""
        self.said = ""
        """Gemini CLI hands over all the replies so far as one."""


class Memory:
    def __init__(self, top: str, session: str = "") -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        root = os.environ.get("DONEGATE_CACHE_DIR") or os.path.join(cache, "donegate")
        self.worktree = os.path.join(os.path.abspath(root), "hooks", _name(top))
        self.folder = os.path.join(self.worktree, "conversations", _name(session))

    def request(self) -> Request | None:
        if not (stored := read(os.path.join(self.folder, "turn.json"))):
            return None
        request = Request("", "", "", {})
        vars(request).update(stored)
        return request

    def keep(self, request: Request) -> None:
        write(os.path.join(self.folder, "turn.json"), vars(request))

    def log(self, agent: str, event: str, decision: str = "", message: str = "") -> None:
        """For `hook status`."""
        entry = {"time": time.time(), "decision": decision, "message": message}
        write(os.path.join(self.worktree, f"{agent}.{event}.json"), entry)

    def logged(self, agent: str, event: str) -> "dict[str, Any]":
        return read(os.path.join(self.worktree, f"{agent}.{event}.json"))

    def has_passed(self, what: str) -> bool:
        noted = read(os.path.join(self.worktree, "passed", _name(what)))
        return noted.get("what") == what and noted.get("time", 0) > time.time() - _PASS_HOLDS_FOR

    def note_pass(self, what: str) -> None:
        write(os.path.join(self.worktree, "passed", _name(what)), {"what": what, "time": time.time()})

    def forget_the_old(self) -> None:
        for kind in ("conversations", "passed"):
            folder = os.path.join(self.worktree, kind)
            for entry in os.scandir(folder) if os.path.isdir(folder) else ():
                if entry.stat().st_mtime < time.time() - _KEPT_FOR:
                    import shutil

                    shutil.rmtree(entry, ignore_errors=True) if entry.is_dir() else os.unlink(entry)


def _name(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    ending = "".join(character for character in text[-40:] if character.isascii() and character.isalnum())
    return f"{ending}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def read(path: str) -> "dict[str, Any]":
    try:
        with open(path, "rb") as file:
            found = json.load(file)
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def write(path: str, data: "dict[str, Any]") -> None:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(partial := f"{path}.{os.getpid()}", "w") as file:
        file.write(json.dumps(data))
    os.replace(partial, path)
