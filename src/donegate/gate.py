"""The done-gate: given a verdict on work that an agent calls done, decide whether it may stop."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from donegate.errors import InputError
from donegate.text import printable
from donegate.verdict import Verdict

Feedback = Literal["score", "names", "output"]
Ruling = Literal["accepted", "refused", "exhausted", "unverified"]

GIVE_UP_OFFER = 'If you cannot finish, reply with a line that starts with "GIVE UP:" and say why.'
REFUSAL_PREFIX = "[donegate] Not done yet"


def gives_up(reply: str) -> bool:
    return has_line("GIVE UP", reply)


def has_line(label: str, reply: str) -> bool:
    """Whether a line starts with `label` and a colon. Models like to set such a line in bold or as a heading."""
    return re.search(rf"^[ \t#*_]{{0,12}}{label}[*_]{{0,2}}:", reply, re.MULTILINE) is not None


@dataclass(frozen=True)
class Decision:
    decision: Ruling
    score: float | None
    message: str
    """For the agent when it is refused; otherwise for the record."""

    @property
    def refused(self) -> bool:
        return self.decision == "refused"


@dataclass
class Gate:
    """Decides and counts, and does no I/O. Use a new one for each piece of work."""

    max_overrides: int = 3
    """How often a "done" may be refused."""
    threshold: float = 1.0
    """The lowest score that is accepted."""
    feedback: Feedback = "output"
    """What a refusal tells: the score alone, also the verdict's reason, or also its output."""
    overrides: int = 0
    """How often a "done" has been refused so far."""

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise InputError(f"the gate's threshold must be from 0 to 1, not {self.threshold}")
        if not isinstance(self.max_overrides, int) or self.max_overrides < 0:
            raise InputError(f"max_overrides must be a whole number, 0 or more, not {self.max_overrides}")
        if self.feedback not in get_args(Feedback):
            raise InputError(f"the gate's feedback must be score, names or output, not {self.feedback!r}")

    def review(self, verdict: Verdict) -> Decision:
        score = verdict.score
        if score is None:
            return Decision("unverified", None, f"The work could not be checked. {verdict.reason}".strip())
        if score >= self.threshold or (self.threshold < 1 and math.isclose(score, self.threshold)):
            return Decision("accepted", score, f"The work scored {_percent(score)}.")
        shortfall = f"the work scored {_percent(score)} and needs {_percent(self.threshold)}."
        if self.overrides >= self.max_overrides:
            return Decision("exhausted", score, f"No overrides are left: {shortfall}\n{verdict.reason}".strip())
        self.overrides += 1
        paragraphs = [
            f"{REFUSAL_PREFIX} (override {self.overrides} of {self.max_overrides}): {shortfall}",
            verdict.reason if self.feedback != "score" else "",
            verdict.output.rstrip() if self.feedback == "output" else "",
            f"Find the cause, fix it, and check your work before you say that it is done. {GIVE_UP_OFFER}",
        ]
        return Decision("refused", score, printable("\n\n".join(filter(None, paragraphs))))


def object_to(gate: Gate, score: float | None, reasons: Sequence[str]) -> Decision:
    """As `Gate.review`, for work whose checks pass but which is not done for these reasons."""
    if gate.overrides >= gate.max_overrides:
        return Decision("exhausted", score, printable("\n".join(["No overrides are left.", *reasons])))
    gate.overrides += 1
    headline = f"{REFUSAL_PREFIX} (override {gate.overrides} of {gate.max_overrides})."
    return Decision("refused", score, printable("\n\n".join([headline, *reasons, GIVE_UP_OFFER])))


def _percent(score: float) -> str:
    """Rounded down, so that work which falls short never reads as 100%."""
    return f"{math.floor(round(score * 1000, 9)) / 10:g}%"
