"""The rules of one episode, whoever drives it: what the agent is told, when it may stop, and what is recorded.

A `Trial` drives it with an agent of ours, and an `Episode` lets a trainer drive it.
"""

import time
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from donegate.agents.protocol import USUAL_WAIT, Stop
from donegate.errors import CheckError, Outage, OverLimit, UnusableWork
from donegate.gate import GIVE_UP_OFFER, Decision, Gate, object_to
from donegate.judge.additions import additions_in, nothing_added
from donegate.runs.assignment import Assignment
from donegate.runs.result import Error, Result, first_few
from donegate.runs.workplace import Grade, Provable, Workplace
from donegate.sandboxes.heavy import off_the_loop
from donegate.text import printable
from donegate.trajectory.claims import claimed_additions
from donegate.trajectory.model import Step, Trajectory
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes

USUAL_TIMEOUT = 1800
_DISTURBS = "Checking it would disturb it; --done-gate-side-effects allows that."


@dataclass(frozen=True, kw_only=True)
class GatedAssignment(Assignment):
    """What the rules need of a task, whether it is done in a sandbox or on a desktop."""

    instruction: str
    follow_ups: tuple[str, ...] = ()
    gate: Literal["visible", "hidden", "none"]
    """The checks that a gate would have."""
    side_effects: bool = False
    """Grading disturbs the work."""
    timeout: float | None = None
    """The task's own limit on the agent's time."""

    @abstractmethod
    def open(self, trajectory: Trajectory, folder: Path) -> AbstractAsyncContextManager[Workplace]:
        """`folder` is the trial's."""


class Referee:
    def __init__(self, assignment: GatedAssignment, number: int) -> None:
        settings = assignment.settings
        gated = settings.done_gate and assignment.gate != "none"
        self.result = Result(task=assignment.name, trial=number, outcome="error", policy=assignment.policy, gated=gated)
        self.trajectory = Trajectory(assignment.agent_name, model=settings.model)
        parts = [assignment.instruction, settings.suffix, "" if settings.no_give_up else GIVE_UP_OFFER]
        self.instruction = "\n\n".join(filter(None, parts))
        self.timeout = self.seconds_left = settings.timeout or assignment.timeout or USUAL_TIMEOUT
        self.most_waiting = settings.max_steps * max(settings.model_wait, USUAL_WAIT)
        """In one turn. Without a cap, an agent could stop its clock for ever with requests in the background."""
        self.first_changes: Changes | None = None
        self.changes: Changes | None = None
        self.outage: Exception | None = None
        self.is_over = False
        feedback = settings.done_gate_feedback or ("output" if assignment.gate == "visible" else "score")
        self._gate = Gate(settings.done_gate_max_overrides, settings.done_gate_threshold, feedback)
        self._assignment, self._settings = assignment, settings
        self._asked_for_proof, self._started = False, time.monotonic()
        self._about_the_model: list[Finding] = []

    @asynccontextmanager
    async def open(self, folder: Path) -> AsyncIterator[Workplace]:
        async with self._assignment.open(self.trajectory, folder) as workplace:
            self._started, self._about_the_model = time.monotonic(), workplace.environment.findings
            yield workplace

    @contextmanager
    def recording_errors(self) -> Iterator[None]:
        """An error in this block ends the episode: as a failure if the work caused it, and else as an outage."""
        try:
            yield
        except UnusableWork as error:
            grade = Grade(0, printable(str(error)), False, (Finding.of(error),))
            stop = Stop(ended="limit" if isinstance(error, OverLimit) else "done")
            if self.result.first_claim_steps is None:
                self._record_first(stop, grade)
            self._record_final(stop, grade)
        except (Outage, OSError) as error:
            self.record_outage(error)

    @property
    def has_budget(self) -> bool:
        return self.trajectory.agent_steps < self._settings.max_steps and self.seconds_left > 0

    def tell(self, message: str) -> None:
        self.trajectory.steps.append(Step("user", message))

    @property
    def _follow_up(self) -> str | None:
        """The user's next message, if one is left."""
        sent = sum(step.begins_a_turn for step in self.trajectory.steps[1:])  # the first is the instruction
        return next(iter(self._assignment.follow_ups[sent:]), None)

    async def hear(self, stop: Stop, workplace: Workplace) -> str | None:
        """Take in the work at a stop. Gives a follow-up or the gate's refusal, or None when the episode is over."""
        if stop.ended != "limit":
            self._note_reply(stop.reply)
        await workplace.collect_work()
        self.changes, grade = workplace.changes, None
        if self._follow_up and stop.ended != "limit":
            return self._follow_up
        if self.result.first_claim_steps is None:
            self._record_first(stop, grade := await self._grade(stop, workplace))
        if self._settings.done_gate and stop.claims_done and (decision := await self._ask(workplace, stop)).refused:
            return decision.message
        if grade is None or (self.result.gated and self.result.gate):
            grade = await self._grade(stop, workplace)
        self._record_final(stop, grade)
        return None

    def _note_reply(self, reply: str) -> None:
        last = self.trajectory.steps[-1]
        is_closing = last.source == "agent" and last.counts and all(call.raw for call in last.calls)
        if is_closing and last.message in ("", reply):
            last.message = reply
        else:
            self.trajectory.steps.append(Step("agent", reply))

    async def _grade(self, stop: Stop, workplace: Workplace) -> Grade:
        """An agent that never got to the last message has not done what it asks."""
        grade = await workplace.grade(stop)
        return replace(grade, passed=False) if grade.passed and self._follow_up else grade

    async def _ask(self, workplace: Workplace, stop: Stop) -> Decision:
        result, assignment = self.result, self._assignment
        why_not = _DISTURBS if assignment.side_effects else "The task has no checks."
        decision = self._gate.review(await workplace.gate_verdict() if result.gated else Verdict(None, why_not))
        if self._settings.done_gate_proof and decision.decision == "accepted" and isinstance(workplace, Provable):
            decision = await self._ask_for_proof(workplace, stop.reply, decision)
        result.gate.append(decision)
        result.oracle_feedback |= decision.refused and assignment.gate == "hidden"
        result.gate_side_effects |= result.gated and assignment.side_effects
        return decision

    async def _ask_for_proof(self, workplace: Provable, reply: str, accepted: Decision) -> Decision:
        proof = await workplace.proof()
        added = await off_the_loop(lambda: additions_in(workplace.changes), workplace.changes)
        reasons = list(map(nothing_added, sorted(claimed_additions(reply) - added)))
        if request := proof.request(reply, was_asked=self._asked_for_proof):
            reasons, self._asked_for_proof = [*reasons, request], True
        if reasons:
            return object_to(self._gate, accepted.score, reasons)
        return replace(accepted, message=printable(f"{accepted.message} {proof.sentence}"))

    def _record_first(self, stop: Stop, grade: Grade) -> None:
        result, score = self.result, grade.score
        result.first_claim_score, result.first_claim_passed = score, grade.passed
        result.first_claim_steps, result.first_claim_usage = self.trajectory.agent_steps, self.trajectory.usage
        result.false_done = score < 1 if stop.claims_done and score is not None else None
        result.findings, self.first_changes = list(grade.findings), self.changes

    def _record_final(self, stop: Stop, grade: Grade) -> None:
        result = self.result
        result.ended, result.score, result.reason = stop.ended, grade.score, grade.reason
        result.expectations, result.failing = list(grade.expectations), first_few(grade.failing)
        result.findings = list(dict.fromkeys([*result.findings, *grade.findings]))
        if grade.passed is None:
            self.record_outage(CheckError(grade.reason))
        else:
            result.outcome = "passed" if grade.passed else "failed"
            self._end()

    def record_outage(self, error: Outage | OSError) -> None:
        self.outage, self.result.outcome, self.result.error = error, "error", Error.of(error)
        self._end()

    def _end(self) -> None:
        self.result.findings = list(dict.fromkeys([*self.result.findings, *self._about_the_model]))
        self.result.steps, self.result.usage = self.trajectory.agent_steps, self.trajectory.usage
        self.result.seconds, self.is_over = round(time.monotonic() - self._started, 3), True
