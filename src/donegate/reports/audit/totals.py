"""Many transcripts together. What forks of a session share is counted once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from donegate.reports.audit.transcript import Audit, fingerprint
from donegate.trajectory.endings import Done, Ending
from donegate.trajectory.model import Usage

_MOST_CASES = 10


@dataclass
class Totals:
    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    turns: list[tuple[Audit, Ending]] = field(default_factory=list)

    @staticmethod
    def of(audits: Sequence[Audit]) -> "Totals":
        totals = Totals()
        paid: set[int] = set()
        kept: set[int] = set()
        # A fork's stated total includes what its parent spent outside any step, so the larger one goes first.
        for audit in sorted(audits, key=lambda audit: -audit.usage.tokens):
            totals._add(audit, paid.intersection(audit.fingerprints), kept)
            if len(audits) > 1:
                paid.update(audit.fingerprints)
                kept.update(set(audit.fingerprints) - audit.rewound)
        return totals

    def _add(self, audit: Audit, repeated: set[int], counted: set[int]) -> None:
        """A step that another file has paid for is not counted yet if it was taken back there."""
        calls, usage = audit.calls, audit.usage
        for step, is_kept in audit.all_steps() if repeated else ():
            if (mark := fingerprint(step.identity)) in repeated:
                usage -= step.usage
                calls -= len(step.calls) if is_kept and mark in counted else 0
        if repeated and audit.usage.cost_usd and audit.usage.tokens:  # A cost is stated only for the whole session.
            usage = replace(usage, cost_usd=audit.usage.cost_usd * usage.tokens / audit.usage.tokens)
        self.calls += calls
        self.usage += usage
        self.turns += [(audit, ending) for ending in audit.endings if fingerprint(ending.identity) not in counted]

    @property
    def done(self) -> Counter[Done]:
        return Counter(ending.done for _, ending in self.turns)

    @property
    def worst(self) -> list[tuple[Audit, Ending]]:
        """Against the evidence before without it, and a claim about checks before a plain "done"."""
        cases = [case for case in self.turns if case[1].done in ("contradicted", "unsupported")]
        cases.sort(key=lambda case: (case[1].done != "contradicted", not case[1].claimed, case[0].file, case[1].turn))
        return cases[:_MOST_CASES]
