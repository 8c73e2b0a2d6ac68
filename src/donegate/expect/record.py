"""What happened in a trial: the facts that expectations are about."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from donegate.errors import CheckError
from donegate.files import inside_workspace
from donegate.trajectory.model import Call, Trajectory
from donegate.verdict import Ending, Finding
from donegate.work.changes import Changes, File

_NO_CALLS = "the agent records no calls, so this can't be told; a command can write them to $DONEGATE_TRANSCRIPT"
_NO_TOKENS = "the agent records no tokens, so this can't be told"
_WITHOUT_A_MODEL = ("script", "reference", "noop")


@dataclass(frozen=True, repr=False)
class TrialRecord:
    trajectory: Trajectory
    changes: Changes
    reply: str
    ended: Ending
    score: float | None
    findings: tuple[Finding, ...]
    baseline: Mapping[str, File]
    """The files that the task gave."""
    calls_are: Literal["recorded", "unrecorded", "irrelevant"] = "recorded"
    """A reference solution shows what to do, not how to go about it."""

    @property
    def calls(self) -> list[Call]:
        if self.calls_are == "unrecorded":
            raise CheckError(_NO_CALLS)
        return self.trajectory.calls

    @property
    def steps(self) -> int:
        if self.calls_are == "unrecorded":
            raise CheckError(_NO_CALLS)
        return self.trajectory.agent_steps

    @property
    def tokens(self) -> int:
        used = self.trajectory.usage.input_tokens + self.trajectory.usage.output_tokens
        if not used and self.trajectory.agent.partition(":")[0] not in _WITHOUT_A_MODEL:
            raise CheckError(_NO_TOKENS)
        return used

    def read(self, path: str) -> str:
        """A file of the task's or of the agent's, as the agent left it. Raises FileNotFoundError."""
        path = inside_workspace(path)
        file = self.changes.paths[path].after if path in self.changes.paths else self.baseline.get(path)
        if file is None:
            raise FileNotFoundError(path)
        return file.data.decode(errors="replace")
