"""The one loop: instruct the agent, refuse an early "done", and grade the work."""

import inspect
import time
import traceback
from abc import abstractmethod
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import anyio

from donegate.agents.protocol import Conversation, OutOfSteps, Stop
from donegate.errors import AgentError, CheckError, ModelError, Outage, OverLimit, ProgramModelError, UnusableWork
from donegate.gate import GIVE_UP_OFFER, Decision, Gate, object_to
from donegate.judge.additions import additions_in, nothing_added
from donegate.runs.assignment import Assignment, Attempt
from donegate.runs.folder import write_work
from donegate.runs.result import Error, Result
from donegate.runs.workplace import Grade, Provable, Workplace
from donegate.text import printable
from donegate.trajectory.claims import claimed_additions
from donegate.trajectory.model import Step, Trajectory
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes

_TIMEOUT = 1800
_LONGEST_SILENCE = 300
_DISTURBS = "Checking it would disturb it; --done-gate-side-effects allows that."


@dataclass(frozen=True, kw_only=True)
class AgentAssignment(Assignment):
    """What the loop needs of a task and its agent, whether they meet in a sandbox or on a desktop."""

    instruction: str
    gate: Literal["visible", "hidden", "none"]
    """The checks that a gate would have."""
    side_effects: bool = False
    """Grading disturbs the work."""
    timeout: float | None = None
    """The task's own limit on the agent's time."""

    @abstractmethod
    def open(self, trajectory: Trajectory, folder: Path) -> AbstractAsyncContextManager[Workplace]:
        """`folder` is the trial's."""

    async def attempt(self, number: int, folder: Path, agent_version: str) -> Attempt:
        trial = Trial(self, number, folder)
        trial.trajectory.version = agent_version
        await trial.run()
        write_work(folder, trial.trajectory, trial.first_changes, trial.changes)
        ends_the_run = isinstance(trial.outage, Outage) and trial.outage.ends_the_run
        return Attempt(trial.result, ends_the_run, api_failed=isinstance(trial.outage, ProgramModelError))


class Trial:
    def __init__(self, assignment: AgentAssignment, number: int, folder: Path) -> None:
        settings = assignment.settings
        gated = settings.done_gate and assignment.gate != "none"
        self.result = Result(task=assignment.name, trial=number, outcome="error", policy=assignment.policy, gated=gated)
        self.trajectory = Trajectory(assignment.agent_name, model=settings.model)
        self.first_changes: Changes | None = None
        self.changes: Changes | None = None
        self.outage: Exception | None = None
        self._assignment, self._settings, self._folder = assignment, settings, folder
        self._timeout = self._seconds_left = settings.timeout or assignment.timeout or _TIMEOUT
        self._conversation: Conversation | None = None
        self._asked_for_proof = False

    async def run(self) -> None:
        started = time.monotonic()
        try:
            async with self._assignment.open(self.trajectory, self._folder) as workplace:
                started = time.monotonic()
                await self._loop(workplace)
        except UnusableWork as error:
            grade = Grade(0, printable(str(error)), False, (Finding.of(error),))
            stop = Stop(ended="limit" if isinstance(error, OverLimit) else "done")
            if self.result.first_claim_steps is None:
                self._record_first(stop, grade)
            self._record_final(stop, grade)
        except (Outage, OSError) as error:
            self.outage, self.result.outcome, self.result.error = error, "error", Error.of(error)
        self.result.steps, self.result.usage = self.trajectory.agent_steps, self.trajectory.usage
        self.result.seconds = round(time.monotonic() - started, 3)

    async def _loop(self, workplace: Workplace) -> None:
        settings, assignment = self._settings, self._assignment
        parts = [assignment.instruction, settings.suffix, "" if settings.no_give_up else GIVE_UP_OFFER]
        feedback = settings.done_gate_feedback or ("output" if assignment.gate == "visible" else "score")
        gate = Gate(settings.done_gate_max_overrides, settings.done_gate_threshold, feedback)

        stop = await self._send("\n\n".join(filter(None, parts)), workplace)
        grade = await workplace.grade(stop)
        self._record_first(stop, grade)
        while settings.done_gate and stop.claims_done and (decision := await self._ask(gate, workplace, stop)).refused:
            stop = await self._send(decision.message, workplace)
        if self.result.gated and self.result.gate:
            grade = await workplace.grade(stop)
        self._record_final(stop, grade)

    async def _ask(self, gate: Gate, workplace: Workplace, stop: Stop) -> Decision:
        result, assignment = self.result, self._assignment
        why_not = _DISTURBS if assignment.side_effects else "The task has no checks."
        decision = gate.review(await workplace.gate_verdict() if result.gated else Verdict(None, why_not))
        if self._settings.done_gate_proof and decision.decision == "accepted" and isinstance(workplace, Provable):
            decision = await self._ask_for_proof(gate, workplace, stop.reply, decision)
        result.gate.append(decision)
        result.oracle_feedback |= decision.refused and assignment.gate == "hidden"
        result.gate_side_effects |= result.gated and assignment.side_effects
        return decision

    async def _ask_for_proof(self, gate: Gate, workplace: Provable, reply: str, accepted: Decision) -> Decision:
        proof = await workplace.proof()
        reasons = list(map(nothing_added, sorted(claimed_additions(reply) - additions_in(workplace.changes))))
        if request := proof.request(reply, was_asked=self._asked_for_proof):
            reasons, self._asked_for_proof = [*reasons, request], True
        if reasons:
            return object_to(gate, accepted.score, reasons)
        return replace(accepted, message=printable(f"{accepted.message} {proof.sentence}"))

    async def _send(self, message: str, workplace: Workplace) -> Stop:
        """One turn of the agent, within what is left of the trial's steps and time."""
        environment, steps, stop = workplace.environment, self.trajectory.steps, Stop(ended="limit")
        if self.trajectory.agent_steps < environment.max_steps and self._seconds_left > 0:
            steps.append(Step("user", message))
            started = time.monotonic()
            with anyio.move_on_after(self._seconds_left) as clock:
                stop = await self._let_agent_work(message, workplace)
            self._seconds_left -= time.monotonic() - started
            if clock.cancelled_caught and environment.silence > min(_LONGEST_SILENCE, self._timeout / 2):
                raise ModelError(f"the time ran out while the model gave no answer for {environment.silence:.0f} s")
        if stop.ended != "limit" and (steps[-1].source != "agent" or self.trajectory.reply != stop.reply):
            steps.append(Step("agent", stop.reply))
        await workplace.collect_work()
        self.changes = workplace.changes
        return stop

    async def _let_agent_work(self, message: str, workplace: Workplace) -> Stop:
        try:
            self._conversation = self._conversation or workplace.start_agent()
            answer = self._conversation.send(message)
            stop: object = await answer if inspect.isawaitable(answer) else answer
        except OutOfSteps:
            return Stop(ended="limit")
        except (Outage, UnusableWork):
            raise
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise AgentError(f"{type(error).__name__}: {error} ({place.filename}:{place.lineno})") from error
        stop = Stop(stop) if isinstance(stop, str) else stop
        if not isinstance(stop, Stop):
            raise AgentError(f"send() must return a Stop or the reply's text, not {stop!r}")
        if stop.ended == "error":
            raise AgentError(stop.reply or "the agent broke")
        return stop

    def _record_first(self, stop: Stop, grade: Grade) -> None:
        result, score = self.result, grade.score
        result.first_claim_score, result.first_claim_passed = score, grade.passed
        result.first_claim_steps, result.first_claim_usage = self.trajectory.agent_steps, self.trajectory.usage
        result.false_done = score < 1 if stop.claims_done and score is not None else None
        result.findings, self.first_changes = list(grade.findings), self.changes

    def _record_final(self, stop: Stop, grade: Grade) -> None:
        result = self.result
        result.ended, result.score, result.reason = stop.ended, grade.score, grade.reason
        result.expectations = list(grade.expectations)
        result.findings = list(dict.fromkeys([*result.findings, *grade.findings]))
        if grade.passed is None:
            raise CheckError(grade.reason)
        result.outcome = "passed" if grade.passed else "failed"
