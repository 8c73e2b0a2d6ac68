"""How each turn ended: what the agent said then, and whether its calls until then bear that out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from donegate.gate import gives_up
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
    follower = Follower()
    for number, turn in enumerate(turns(steps), 1):
        calls_before, remark, last = follower.calls, "", Step("user")
        for last in turn:
            follower.add(last)
            if last.unseen_work:
                follower.lose_track()
            # What it said on the way still stands, if it has neither edited nor checked since.
            if any(call.checks or call.kind == "edit" for call in last.calls):
                remark = ""
            elif last.source == "agent" and last.message and claims_a_pass(last.message):
                remark = last.message
        if last.source == "agent":
            yield _ending(number, last, remark, follower, calls_before)


def turns(steps: Iterable[Step]) -> Iterator[Iterator[Step]]:
    """Each holds one or more prompts and the agent's steps after them. Only the last may lack those."""
    number, is_answered = 0, False

    def turn_of(step: Step) -> int:
        nonlocal number, is_answered
        number += step.source == "user" and is_answered
        is_answered = step.source == "agent"
        return number

    return (turn for _, turn in groupby(steps, turn_of))


def _ending(turn: int, last: Step, remark: str, follower: Follower, calls_before: int) -> Ending:
    reply, since = "" if last.calls else last.message, follower.evidence
    said = f"{remark}\n\n{reply}" if reply and not claims_a_pass(reply) and not gives_up(reply) else reply
    done = _done(said, since, has_worked=min(follower.last_own_edit, since.last_edit or 0) > calls_before)
    return Ending(
        turn=turn,
        calls=follower.calls,
        identity=last.identity,
        last_edit=since.last_edit,
        results=dict(since.results),
        verified=since.verified(),
        claimed=claimed_checks(said),
        claim="none" if not claims_a_pass(reply) else "unsupported" if done in ("admitted", "unknown") else done,
        done=done,
        quote="" if done == "none" else quoted_claim(said),
    )


def _done(reply: str, since: Evidence, has_worked: bool) -> Done:
    if claimed := claimed_checks(reply):
        results = {"lint": True, **since.results} if since.documents_pass else since.results
        left_failing = claimed & since.left_failing
        holds, has_checked = all(results.get(kind) for kind in claimed), claimed <= results.keys()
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
