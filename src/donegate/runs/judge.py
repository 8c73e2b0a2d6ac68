"""Grades one trial's work, as it stands at each of the agent's stops."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path

from donegate.errors import Outage, UnusableWork
from donegate.grading.changes import Changes
from donegate.sandboxes.protocol import Access, Baseline, Sandbox
from donegate.tasks.model import Verifier
from donegate.verdict import Verdict


@dataclass
class Judge:
    baseline: Baseline
    folder: Path
    """For the checks' logs."""
    network: bool = False
    changes: Changes = field(default_factory=Changes)
    """The work at the latest stop."""
    unusable: Verdict | None = None
    _stops: int = 0
    _verdicts: list[tuple[Verifier, Verdict]] = field(default_factory=list)

    async def look_at(self, sandbox: Sandbox) -> None:
        self._stops += 1
        try:
            changes, self.unusable = await sandbox.changes(), None
        except UnusableWork as error:
            changes, self.unusable = Changes(), Verdict(0, f"The work cannot be checked: {error}.")
        if changes != self.changes:
            self.changes, self._verdicts = changes, []

    async def verdict(self, verifier: Verifier | None, purpose: str) -> Verdict:
        """The same work is never put through the same checks twice, unless they could not tell."""
        if verifier is None:
            return Verdict(None, "The task has no checks.")
        if known := self.unusable or next((v for asked, v in self._verdicts if asked == verifier), None):
            return known
        try:
            verdict = await verifier.verify(
                _Online(self.baseline) if self.network else self.baseline,
                self.changes,
                self.folder / f"{purpose}-{self._stops}.log",
            )
        except Outage as outage:
            return Verdict(None, str(outage))
        if verdict.score is not None:
            self._verdicts.append((verifier, verdict))
        return verdict


@dataclass(frozen=True)
class _Online:
    baseline: Baseline

    def open(
        self, access: Access | None = None, changes: Changes | None = None
    ) -> AbstractAsyncContextManager[Sandbox]:
        return self.baseline.open(Access(network=True), changes)
