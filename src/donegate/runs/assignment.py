"""What a run has to do for one task: let an agent work on it, or grade a finished patch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from donegate.runs.result import Result
from donegate.runs.settings import Settings
from donegate.tasks.model import Policy


@dataclass(frozen=True)
class Attempt:
    result: Result
    ends_the_run: bool = False
    """Its outage would end every other trial too."""
    api_failed: bool = False
    """An agent program gave up on its API, which may be back after a pause."""
    was_lost: bool = False
    """Its worker died or may be broken, so the trial is worth trying again."""


@dataclass(frozen=True, kw_only=True)
class Assignment(ABC):
    name: str
    digest: str
    """Changes with the task, and with the patch or whatever a file tells the agent to do."""
    agent_name: str
    """Who does the work, or did it."""
    scripted: bool = False
    place: str
    """The sandbox or the kind of desktop."""
    settings: Settings
    policy: Policy | None = None
    is_row: bool = False
    """Its patches go into the run's predictions."""

    @abstractmethod
    async def attempt(self, number: int, folder: Path, agent_version: str) -> Attempt:
        """Run the trial of that number, and fill its empty folder with all but `result.json`."""

    def program(self) -> dict[str, str] | None:
        """An agent program's path, version and hash."""
        return None

    def agent_files(self) -> dict[str, str]:
        """Hashes of the files of a user's own agent."""
        return {}

    @property
    def without_gateway(self) -> str | None:
        """Why an agent program has to be given the key or the login itself."""
        return None
