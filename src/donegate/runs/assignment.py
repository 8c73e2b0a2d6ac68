"""What the loop needs of a task and its agent, whether they meet in a sandbox or on a desktop."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from donegate.agents.protocol import Budget, Conversation, Stop
from donegate.expect.trial import Checked
from donegate.tasks.model import Policy
from donegate.trajectory.model import Trajectory
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes


@dataclass(frozen=True)
class Grade:
    score: float | None
    reason: str
    passed: bool | None
    """None for "couldn't tell", which `reason` then explains."""
    findings: tuple[Finding, ...] = ()
    expectations: tuple[Checked, ...] = ()

    @staticmethod
    def of(verdict: Verdict) -> "Grade":
        return Grade(
            verdict.score, verdict.reason, None if verdict.score is None else verdict.score == 1, verdict.findings
        )


class Scene(Protocol):
    """One trial's place of work, and the judging of what is there."""

    @property
    def environment(self) -> Budget: ...

    @property
    def changes(self) -> Changes | None:
        """The work at the latest stop, where it is files."""

    def start_agent(self) -> Conversation: ...

    async def look(self) -> None:
        """The agent has stopped."""

    async def for_gate(self) -> Verdict: ...

    async def grade(self, stop: Stop) -> Grade: ...


@dataclass(frozen=True, kw_only=True)
class Assignment(ABC):
    name: str
    instruction: str
    digest: str
    """Changes with the task, and with whatever a file tells the agent to do."""
    agent_name: str
    scripted: bool
    place: str
    """The sandbox or the kind of desktop."""
    gate: Literal["visible", "hidden", "none"]
    """The checks that a gate would have."""
    side_effects: bool = False
    """Grading disturbs the work."""
    policy: Policy | None = None
    is_row: bool = False
    timeout: float | None = None
    """The task's own limit on the agent's time."""

    @abstractmethod
    def open(self, trajectory: Trajectory, folder: Path) -> AbstractAsyncContextManager[Scene]:
        """`folder` is the trial's."""

    def program(self) -> dict[str, str] | None:
        """An agent program's path, version and hash."""
        return None
