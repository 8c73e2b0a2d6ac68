"""What the hook remembers between calls. It is kept outside the project, apart for each repository."""

import json
import os
import time
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from donegate.judge.in_checkout import Ages

KEPT_DAYS = 14


class Request:
    """One prompt of the user's, and all the stops that follow it. Worktrees are known by their top folders."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        """The agent's ids for the prompt, and for the news that have come since."""
        self.top = ""
        """The worktree in which the prompt began."""
        self.project = "."
        """The project's path in any worktree."""
        self.settings_folder = ""
        self.files: dict[str, str | None] = {}
        """The settings at the prompt, by their paths in that folder, so that the agent can't loosen them."""
        self.is_off = False

        # Where the work began. That is at an earlier prompt, if its work was never checked.
        self.began = time.time()
        self.starts: dict[str, tuple[str, int]] = {}
        """For each worktree: its tree, and how often its HEAD had moved."""
        self.worktrees: list[str] = []
        """All that there were."""
        self.transcript: tuple[str, int] = "", 0
        """Its path and its size."""
        self.had_news = False
        """From a sub-agent, or from work in the background."""
        self.must_check = False
        """The hook did not see the prompt, so "nothing changed" can't be known."""

        self.is_open = True
        """The agent's work is yet to be judged."""
        self.overrides = 0
        self.decision = ""
        self.hurried = ""
        """The tree that was last refused after only a part of the checks."""
        self.asked: list[str] = []
        """The findings that the agent was asked about."""
        self.asked_for_proof = False
        self.said = ""
        """Some agents hand over all the replies so far as one."""

        # These pass from each request to the next.
        self.worked_in: list[str] = []
        self.added: list[str] = []
        """Whether the agent has added "code" or "tests" so far."""
        self.due: dict[str, dict[str, Ages]] = {}
        """The failures that are not excused, by worktree and check."""


class Memory:
    def __init__(self, main: str, session: str = "") -> None:
        """`main` is the repository's main checkout."""
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self._root = os.path.abspath(os.path.join(os.environ.get("DONEGATE_CACHE_DIR") or f"{cache}/donegate", "hooks"))
        self._repository = os.path.join(self._root, _name(main))
        self._conversation = os.path.join(self._repository, "conversations", _name(session))

    def request(self) -> Request | None:
        if not (stored := read(f"{self._conversation}/request.json")):
            return None
        request = Request()
        vars(request).update(stored)
        return request

    def keep(self, request: Request) -> None:
        write(f"{self._conversation}/request.json", vars(request))

    def index_of(self, top: str) -> str:
        """A folder for this conversation's view of a worktree."""
        return os.path.join(self._conversation, _name(top))

    def store_of(self, top: str) -> str:
        """A folder for what all conversations know of a worktree."""
        return os.path.join(self._repository, "worktrees", _name(top))

    def log(self, agent: str, event: str, decision: str = "", message: str = "") -> None:
        """The latest of each event, for `hook status`."""
        write(
            f"{self._repository}/{agent}.{event}.json", {"time": time.time(), "decision": decision, "message": message}
        )

    def logged(self, agent: str, event: str) -> "dict[str, Any]":
        return read(f"{self._repository}/{agent}.{event}.json")

    def count(self, agent: str, request: Request, decision: str) -> None:
        """Adds to the tally, which has a file for each day."""
        os.makedirs(folder := f"{self._repository}/tally", exist_ok=True)
        with open(f"{folder}/{time.strftime('%Y-%m-%d')}", "a") as file:
            file.write(f"{agent} {request.began} {decision}\n")

    def counted(self, agent: str) -> list[list[str]]:
        """The decisions for each request, in order."""
        requests: dict[str, list[str]] = {}
        for day in sorted(_entries(f"{self._repository}/tally")):
            with open(day, errors="replace") as file:
                for words in map(str.split, file):
                    if len(words) == 3 and words[0] == agent and not _is_old(day):
                        requests.setdefault(words[1], []).append(words[2])
        return list(requests.values())

    def switch_off(self, until: float) -> None:
        write(f"{self._repository}/off.json", {"until": until})

    def off_until(self) -> float | None:
        until = read(f"{self._repository}/off.json").get("until", 0)
        return until if until > time.time() else None

    def forget_the_old(self) -> None:
        """Of all repositories, since one that was deleted calls no hook. Excuses stay until their tests pass."""
        for repository in _entries(self._root):
            stores = _entries(f"{repository}/worktrees")
            unused = [
                f"{store}/{name}" for store in stores if _is_old(f"{store}/results") for name in ("copy", "results")
            ]
            dated = [path for kind in ("conversations", "tally") for path in _entries(f"{repository}/{kind}")]
            for path in [*unused, *filter(_is_old, dated)]:
                import shutil

                os.unlink(path) if os.path.isfile(path) else shutil.rmtree(path, ignore_errors=True)


def _entries(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in os.listdir(folder)] if os.path.isdir(folder) else []


def _is_old(path: str) -> bool:
    return os.path.exists(path) and os.path.getmtime(path) < time.time() - KEPT_DAYS * 24 * 3600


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
