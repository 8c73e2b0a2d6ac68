"""Ask a task's verifier about some work, whether an agent did it or a patch."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from donegate.errors import Outage, OverLimit, UnusableWork
from donegate.runs.settings import SandboxSettings
from donegate.sandboxes.protocol import Access, Baseline, Sandbox
from donegate.tasks.model import Verifier
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes, digest


async def verify(verifier: Verifier, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
    """An outage gives no score. Going over a sandbox's limit is the work's doing, and scores 0."""
    try:
        return await verifier.verify(baseline, changes, log)
    except Outage as outage:
        return Verdict(None, str(outage))
    except OverLimit as error:
        return Verdict(0, f"The checks were stopped: {error}.", (Finding.of(error),))


def uncheckable(error: UnusableWork) -> Verdict:
    """For work that could not be taken out of its sandbox."""
    return Verdict(0, f"The work cannot be checked: {error}.")


def for_checks(baseline: Baseline, settings: SandboxSettings) -> Baseline:
    return _Online(baseline) if settings.check_network else baseline


@dataclass(frozen=True)
class _Online:
    """A baseline whose copies all have the network."""

    baseline: Baseline

    @property
    def key(self) -> str:
        return digest({}, self.baseline.key, "online")

    def open(
        self, access: Access | None = None, changes: Changes | None = None
    ) -> AbstractAsyncContextManager[Sandbox]:
        return self.baseline.open(Access(network=True), changes)
