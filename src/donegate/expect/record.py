"""What happened in a trial: the facts that expectations are about."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from donegate.errors import CheckError
from donegate.expect.events import Event, events
from donegate.files import inside_workspace_or_home
from donegate.trajectory.model import Call, Trajectory
from donegate.verdict import Ending, Finding
from donegate.work.changes import Changes

_NO_CALLS = (
    "the agent records no calls, so this can't be told; a command can write them to $DONEGATE_TRANSCRIPT, "
    "and an agent in Python can use environment.tool_call"
)
_NO_TOKENS = "the agent records no tokens, so this can't be told"
_WITHOUT_A_MODEL = ("script", "reference", "noop")


class NoText(FileNotFoundError):
    """Something is at that path, such as a folder, but it can't be read as a file."""


@dataclass(frozen=True, repr=False)
class TrialRecord:
    trajectory: Trajectory
    changes: Changes
    reply: str
    ended: Ending
    score: float | None
    findings: tuple[Finding, ...]
    home: str
    """The agent's, as an absolute path in its sandbox."""
    read_bytes: Callable[[str], bytes]
    calls_are: Literal["recorded", "unrecorded", "irrelevant"] = "recorded"
    """A reference solution shows what to do, not how to go about it."""

    @property
    def calls(self) -> list[Call]:
        return self._recorded.calls

    @property
    def calls_by_reply(self) -> list[list[Call]]:
        """Without those of sub-agents, whose replies are not recorded."""
        replies = ([call for call in step.calls if not call.subagent] for step in self._recorded.steps)
        return list(filter(None, replies))

    @cached_property
    def events(self) -> list[Event]:
        return list(events(self._recorded, self.home))

    @property
    def steps(self) -> int:
        return self._recorded.agent_steps

    @property
    def tokens(self) -> int:
        used = self.trajectory.usage.tokens
        if not used and self.trajectory.agent.partition(":")[0] not in _WITHOUT_A_MODEL:
            raise CheckError(_NO_TOKENS)
        return used

    @property
    def replies(self) -> list[str]:
        """The closing words of each turn."""
        ends = [last for last, step in pairwise(self.trajectory.steps) if step.begins_a_turn]
        return [*(last.message for last in ends), self.reply]

    def read(self, path: str) -> str:
        """A file in the workspace or under `~/`, as the agent left it. Raises FileNotFoundError."""
        return self.read_bytes(inside_workspace_or_home(path)).decode(errors="replace")

    @property
    def _recorded(self) -> Trajectory:
        if self.calls_are == "unrecorded":
            raise CheckError(_NO_CALLS)
        return self.trajectory
