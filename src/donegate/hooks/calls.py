"""What the agent's calls since the prompt could have changed, by its transcript."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from donegate.errors import InputError
from donegate.trajectory.interpret import interpret
from donegate.trajectory.model import Action, Call
from donegate.trajectory.shell.words import program
from donegate.transcripts import read_from

_WRITES_NO_FILE = re.compile(
    r"(?i)askuserquestion|(enter|exit)planmode|update_plan|skill|toolsearch|task(create|get|list|update)"
    r"|todo(read|write)|write_todos|(google_)?web_?(fetch|search)|report_intent|ask_user|task_complete"
)
_MAY_DO_MORE_THAN_IT_SEEMS = re.compile(r"python|node|perl|ruby|chmod")


@dataclass(frozen=True)
class Calls:
    calls: list[Call]
    cwd: str
    """For calls that don't say where they ran."""

    @staticmethod
    def since(transcript: str, start: int, cwd: str, reply: str) -> "Calls | None":
        """None if the transcript can't be read, or has not got as far as `reply`."""
        with suppress(InputError, OSError):
            trajectory = read_from(Path(transcript), start)
            if (last := trajectory.reply.strip()) and (last.endswith(reply.strip()) or reply.strip().endswith(last)):
                trajectory.workdir = None
                interpret(trajectory)
                return Calls(trajectory.calls, cwd)
        return None

    def could_have_changed(self, path: str) -> bool:
        """`path` is absolute. A command's folder may be unknown, so the last part of a name is enough."""
        return self._names is None or not self._names.isdisjoint(path.split("/"))

    def lead_into(self, top: str, worktrees: list[str]) -> bool:
        """Whether a call names a path in this worktree, and not in one of those inside it."""

        def worktree_of(path: str) -> str | None:
            return max((one for one in worktrees if f"{path}/".startswith(f"{one}/")), key=len, default=None)

        return any(worktree_of(path) == top for path in self._paths_named)

    @property
    def make_a_worktree(self) -> bool:
        return any("worktree" in f"{call.tool} {call.command}".lower() for call in self.calls)

    @property
    def edited(self) -> list[str]:
        """The real paths of what calls say that they edit."""
        edits = (action for call in self.calls for action in call.actions if action.kind == "edit")
        return [self._real(path) for action in edits for path in action.paths]

    @cached_property
    def _names(self) -> set[str] | None:
        """Of the files and folders that were edited. None if it may have been any."""
        for call in self.calls:
            if call.kind == "other" and not call.failed and not _WRITES_NO_FILE.fullmatch(call.tool):
                return None
            if not all(map(_is_plain, call.actions)):
                return None
        spelt = [path for call in self.calls for one in call.actions if one.kind == "edit" for path in one.paths]
        return {os.path.basename(path) for path in (*spelt, *self.edited)}

    @cached_property
    def _paths_named(self) -> set[str]:
        found = set()
        for call in self.calls:
            words = [word for action in call.actions for word in (*action.words, *action.paths)]
            pieces = re.findall(r"""[^\s'"=;&|()<>]+""", (call.command or "")[:10_000])
            found |= {os.path.join(call.cwd or "", word) for word in (".", *words, *pieces, *call.paths)}
        return {self._real(path) for path in found if len(path) < 1000}

    def _real(self, path: str) -> str:
        return os.path.realpath(os.path.join(self.cwd, os.path.expanduser(path.replace("\0", ""))))


def _is_plain(action: Action) -> bool:
    """It changes no file, or only those that it names."""
    if action.opaque or action.checks or _MAY_DO_MORE_THAN_IT_SEEMS.match(program(action.words)):
        return False
    is_vague = not action.paths or any(re.search(r"[*?[{$`]|(^|/)\.\.?$", path) for path in action.paths)
    return not (action.kind == "edit" and is_vague)
