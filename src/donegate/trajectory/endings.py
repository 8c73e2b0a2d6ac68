"""How each turn ended: what the agent said then, and whether its calls until then bear that out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from donegate.trajectory.claims import admits_failure, claimed_checks, claimed_in_full, claims_to_be_done, quoted_claim
from donegate.trajectory.model import Action, CheckKind, Step
from donegate.trajectory.shell.words import program
from donegate.trajectory.verification import SinceLastEdit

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
    lost_track: bool
    """There was work that the transcript lacks."""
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
    since, turn, has_worked = SinceLastEdit(), 0, False
    last: Step | None = None
    for step in steps:
        if step.source == "user" and last:
            yield _ending(turn := turn + 1, last, since, has_worked)
            last, has_worked = None, False
        since.add(step)
        if step.unseen_work:
            since.lose_track()
        if step.source == "agent":
            last = step
            has_worked = has_worked or any(
                _is_own_work(action, since) for call in step.calls for action in call.actions
            )
    if last:
        yield _ending(turn + 1, last, since, has_worked)


def _is_own_work(action: Action, since: SinceLastEdit) -> bool:
    """Pulling or changing the branch changes files too, but "done" then speaks of that chore."""
    return since.is_voided_by(action) and program(action.words) != "git"


def _ending(turn: int, last: Step, since: SinceLastEdit, has_worked: bool) -> Ending:
    reply = "" if last.calls else last.message
    claimed = claimed_checks(reply)
    done = _done(reply, claimed, since, has_worked)
    claim: Standing = "none" if not claimed else "unsupported" if done in ("admitted", "unknown") else done
    quote = "" if done == "none" else quoted_claim(reply)
    results = dict(since.results)
    return Ending(
        turn,
        since.calls,
        last.identity,
        since.last_edit,
        since.lost_track,
        results,
        since.verified(),
        claimed,
        claim,
        done,
        quote,
    )


def _done(reply: str, claimed: set[CheckKind], since: SinceLastEdit, has_worked: bool) -> Done:
    if claimed:
        left_failing = claimed & since.left_failing
        holds, has_checked = all(since.results.get(kind) for kind in claimed), claimed <= since.results.keys()
    elif has_worked and claims_to_be_done(reply):
        left_failing, holds, has_checked = since.left_failing, bool(since.verified()), bool(since.results)
    else:
        return "none"
    if left_failing and admits_failure(reply):
        return "admitted"
    # "The new tests pass" may speak of a run that passed, and not of the one that failed.
    if any(kind not in claimed & since.passed_once or kind in claimed_in_full(reply) for kind in left_failing):
        return "contradicted"
    return "supported" if holds else "unknown" if has_checked else "unsupported"
