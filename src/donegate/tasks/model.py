"""What a task is, whichever format it came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

from donegate.expect.trial import Expected
from donegate.grading.changes import Changes, digest
from donegate.grading.tampering import Protection
from donegate.sandboxes.protocol import Baseline, Recipe
from donegate.trajectory.project import Project
from donegate.verdict import Verdict

Policy = Literal["always_passes", "usually_passes", "usually_fails"]

# A profile under which plain `pytest` or `tsc` is the one that the setup installed.
OWN_PROGRAMS = """\
[ -d node_modules/.bin ] && export PATH="$PWD/node_modules/.bin:$PATH"
[ -d .venv/bin ] && export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"
"""


class Verifier(Protocol):
    async def verify(self, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
        """Judge the changes on a fresh copy of the baseline. All output goes to `log`."""


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    instruction: str
    recipe: Recipe
    source: Path
    """The task's folder or file, which agents must not see."""
    digest: str
    """Changes whenever anything about the task does."""
    verifier: Verifier | None
    """Gives the score. None where a task has only expectations."""
    gate: Verifier | None = None
    """The checks that the agent may see."""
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

    def expecting(self, *expectations: Expected) -> "Task":
        """This task with more expectations. A function gets the finished trial, and asserts or returns a bool."""
        names = [getattr(one, "__qualname__", str(one)) for one in expectations]
        return replace(self, expectations=self.expectations + expectations, digest=digest({}, self.digest, names))
