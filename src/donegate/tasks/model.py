"""What a task is, whichever format it came from."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

from donegate.expect.trial import Expected
from donegate.judge.tampering import Protection
from donegate.sandboxes.protocol import Baseline, Recipe, Sandbox
from donegate.trajectory.project import Project
from donegate.verdict import Verdict
from donegate.work.changes import Changes, digest

Policy = Literal["always_passes", "usually_passes", "usually_fails"]
Prepare = Callable[[Recipe], Awaitable[Baseline]]

# A profile under which plain `pytest` or `tsc` is the one that the setup installed.
OWN_PROGRAMS = """\
[ -d node_modules/.bin ] && export PATH="$PWD/node_modules/.bin:$PATH"
[ -d .venv/bin ] && export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"
"""


class Verifier(Protocol):
    async def verify(self, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
        """Judge the changes on a fresh copy of the baseline. All output goes to `log`."""


class InPlaceVerifier(Protocol):
    async def verify(self, sandbox: Sandbox, log: Path, prepare: Prepare) -> Verdict:
        """Judge the agent's own sandbox. `prepare` is for a verifier that needs another."""


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    instruction: str
    recipe: Recipe
    source: Path
    """The task's folder or file, which agents must not see."""
    shared: Path | None = None
    """A folder that it shares with other tasks, and that agents must not see either."""
    digest: str
    """Changes whenever anything about the task does."""
    verifier: Verifier | None
    """Gives the score. None where a task has only expectations, or is judged `in_place`."""
    gate: Verifier | None = None
    """The checks that the agent may see."""
    in_place: InPlaceVerifier | None = None
    """Gives the score, where a copy won't do. It disturbs what it checks."""
    protection: Protection
    check_timeout: float
    policy: Policy | None = None
    expectations: tuple[Expected, ...] = ()
    project: Project = field(default_factory=Project)
    solution: str | None = None
    """Bash code that does the task."""
    script: Path | None = None
    """Turns for the scripted agent."""
    is_row: bool = False
    """It comes from a dataset, so its solution is public."""
    noop_passes: bool = False
    network: bool = False
    """The task itself lets the agent use it."""
    timeout: float | None = None
    """The task's own limit on the agent's time."""

    def expecting(self, *expectations: Expected) -> "Task":
        """This task with more expectations. A function gets the finished trial, and asserts or returns a bool."""
        names = [getattr(one, "__qualname__", str(one)) for one in expectations]
        return replace(self, expectations=self.expectations + expectations, digest=digest({}, self.digest, names))
