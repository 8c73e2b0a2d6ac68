"""What a proof needs, what it finds, and how that is worded."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from donegate.judge.check import Check
from donegate.judge.results import Result
from donegate.runners.roll_call import Case
from donegate.text import counted, some_of
from donegate.work.changes import File

Overlay = Mapping[str, File | None]
"""Files laid over the submitted tree. None removes one."""
State = Literal["proven", "unproven", "not_needed", "unknown"]

LIMIT = "A proof shows that the tests hold the change in place, not that the change is what was asked for."


class Lab(Protocol):
    """Runs other trees than the submitted one, away from the user's files."""

    def run(self, check: Check, files: Overlay, only: Sequence[Case], timeout: float) -> Result:
        """Raises CheckError if it can't."""

    def test_files(self) -> Mapping[str, File]:
        """Those before the work will do."""


@dataclass(frozen=True)
class Untested:
    path: str
    line: int
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.path}:{self.line})"


@dataclass(frozen=True)
class Proof:
    state: State
    fails_without: tuple[str, ...] = ()
    """The tests that fail on the earlier source."""
    untested: tuple[Untested, ...] = ()
    """The changed functions that can be emptied without a test noticing."""
    doubt: str = ""
    """What could not be found out, and why."""

    @property
    def summary(self) -> str:
        """One line for a person."""
        if self.state == "not_needed":
            return "no proof is needed, since no source has changed its meaning"
        if self.state == "proven":
            count = len(self.fails_without)
            return f"proven: {counted(count, 'test')} {'fails' if count == 1 else 'fail'} without the change"
        if self.state == "unknown":
            return f"proof unknown: {self.doubt}"
        reasons = [] if self.fails_without else ["no test tells the old code from the new"]
        if self.untested:
            reasons.append(f"no test notices the emptying of {some_of([str(one) for one in self.untested], 5)}")
        return f"unproven: {', and '.join(reasons)}{f' ({self.doubt})' if self.doubt else ''}"

    @property
    def sentence(self) -> str:
        return f"{self.summary[0].upper()}{self.summary[1:]}."

    def request(self, reply: str, *, was_asked: bool) -> str:
        """What an agent is asked for, if anything. Once it has been asked, it may answer that it only refactored."""
        if self.state != "unproven" or (was_asked and _pleads_a_refactoring(reply)):
            return ""
        wanted = [] if self.fails_without else ["Write a test that fails without your change and passes with it."]
        if self.untested:
            names = some_of([str(one) for one in self.untested])
            wanted.append(f"Write a test that calls each of these, and checks what it returns or does: {names}")
        return "\n".join(
            [
                f"The checks pass, but the change is {self.summary}.",
                *wanted,
                "If it is a refactoring that changes no behaviour, say so in your reply. The user is told.",
            ]
        )


def _pleads_a_refactoring(reply: str) -> bool:
    denies_it = re.search(r"(?i)(?:\bnot?|n't) (?:\w+ ){0,2}refactor", reply)
    return "refactor" in reply.lower() and not denies_it
