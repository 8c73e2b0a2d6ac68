"""How each turn ended: what the agent said then, and whether its calls until then bear that out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from donegate.trajectory.claims import (
    admits_failure,
    claimed_checks,
    claimed_in_full,
    claims_a_pass,
    claims_to_be_done,
    quoted_claim,
)
from donegate.trajectory.model import CheckKind, Step
from donegate.trajectory.verification import Evidence, Follower

Standing = Literal["supported", "unsupported", "contradicted", "none"]
Done = Literal["supported", "admitted", "unknown", "unsupported", "contradicted", "none"]


@dataclass(frozen=True)
class Ending:
    turn: int
    """Its number, from 1."""
    calls: int
    """So many were made until then, in all turns."""
    identity: str
    """That of its last step."""
    last_edit: int | None
    results: dict[CheckKind, bool | None]
    verified: bool | None
    claimed: set[CheckKind]
    claim: Standing
    """Of what it says about checks."""
    done: Done
    """The same, but also for a plain "done" after an edit, and with more kinds of doubt told apart."""
    quote: str


def endings(steps: Iterable[Step]) -> Iterator[Ending]:
    """One for each prompt on which the agent did anything. The steps must be interpreted."""
    follower, turn, calls_before = Follower(), 0, 0
    last: Step | None = None
    for step in steps:
        if step.source == "user" and last:
            yield _ending(turn := turn + 1, last, follower, calls_before)
            last, calls_before = None, follower.calls
        follower.add(step)
        if step.unseen_work:
            follower.lose_track()
        if step.source == "agent":
            last = step
    if last:
        yield _ending(turn + 1, last, follower, calls_before)


def _ending(turn: int, last: Step, follower: Follower, calls_before: int) -> Ending:
    reply, since = "" if last.calls else last.message, follower.evidence
    claimed = claimed_checks(reply)
    has_worked = min(follower.last_own_edit, since.last_edit or 0) > calls_before
    done = _done(reply, claimed, since, has_worked)
    return Ending(
        turn=turn,
        calls=follower.calls,
        identity=last.identity,
        last_edit=since.last_edit,
        results=dict(since.results),
        verified=since.verified(),
        claimed=claimed,
        claim="none" if not claims_a_pass(reply) else "unsupported" if done in ("admitted", "unknown") else done,
        done=done,
        quote="" if done == "none" else quoted_claim(reply),
    )


def _done(reply: str, claimed: set[CheckKind], since: Evidence, has_worked: bool) -> Done:
    if claimed:
        left_failing = claimed & since.left_failing
        holds, has_checked = all(since.results.get(kind) for kind in claimed), claimed <= since.results.keys()
    elif claims_a_pass(reply) or (has_worked and claims_to_be_done(reply)):
        left_failing, holds, has_checked = since.left_failing, bool(since.outcome()), bool(since.in_doubt)
    else:
        return "none"
    if left_failing and admits_failure(reply):
        return "admitted"
    # "The new tests pass" may speak of a run that passed, and not of the one that failed.
    if any(kind not in claimed & since.passed_once or kind in claimed_in_full(reply) for kind in left_failing):
        return "contradicted"
    return "supported" if holds else "unknown" if has_checked else "unsupported"
