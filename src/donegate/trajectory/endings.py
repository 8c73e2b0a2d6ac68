"""How each turn ended: what the agent said then, and whether its calls until then bear that out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from donegate.trajectory.claims import admits_failure, claimed_checks, claims_to_be_done, quoted_claim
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
    if claimed:
        done = _weigh(reply, [since.results.get(kind, False) for kind in claimed], claimed & since.left_failing)
        if done == "unsupported" and claimed <= since.results.keys():
            done = "unknown"
    elif has_worked and claims_to_be_done(reply):
        done = _weigh(reply, [since.verified()], since.left_failing)
        if done == "unsupported" and since.results:
            done = "unknown"
    else:
        done = "none"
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


def _weigh(reply: str, results: list[bool | None], left_failing: set[CheckKind]) -> Done:
    if left_failing:
        return "admitted" if admits_failure(reply) else "contradicted"
    return "supported" if all(results) else "unsupported"
