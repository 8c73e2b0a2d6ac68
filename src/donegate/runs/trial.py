"""The one loop: instruct the agent, refuse an early "done", and grade the work."""

import inspect
import time
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio

from donegate.agents.protocol import Conversation, Environment, OutOfSteps, Stop
from donegate.errors import AgentError, CheckError, ModelError, Outage, SandboxError, UnusableWork
from donegate.gate import GIVE_UP_OFFER, Decision, Gate
from donegate.grading.changes import Changes
from donegate.runs.judge import Grade, Judge
from donegate.runs.plan import Assignment
from donegate.runs.result import Error, Result
from donegate.runs.settings import Settings
from donegate.sandboxes.protocol import Baseline
from donegate.text import printable
from donegate.trajectory.model import Step, Trajectory
from donegate.verdict import Finding

_LONGEST_SILENCE = 300


class Trial:
    def __init__(self, assignment: Assignment, number: int, settings: Settings, folder: Path) -> None:
        self.result = Result(task=assignment.task.name, trial=number, policy=assignment.task.policy)
        self.trajectory = Trajectory(assignment.agent_name, model=settings.model)
        self.first_changes = self.changes = Changes()
        self.outage: Exception | None = None
        self._assignment, self._task = assignment, assignment.task
        self._settings, self._folder = settings, folder
        self._seconds_left = settings.timeout
        self._conversation: Conversation | None = None

    async def run(self, prepare: Callable[[Assignment], Awaitable[Baseline]]) -> None:
        started = time.monotonic()
        try:
            if self._assignment.forfeit:
                raise self._assignment.forfeit.with_traceback(None)
            baseline = await prepare(self._assignment)
            started = time.monotonic()
            async with baseline.open(self._assignment.access) as sandbox:
                self.trajectory.workdir = sandbox.workdir
                environment = Environment(self.trajectory, self._settings.max_steps, sandbox)
                await self._loop(
                    Judge(self._assignment, baseline, environment, self._folder, self._settings.check_network)
                )
        except UnusableWork as error:
            grade = Grade(0, printable(str(error)), False, (Finding(error.kind, None, str(error).partition("\n")[0]),))
            self._record_first(Stop(), grade)
            self._record_final(Stop(), grade)
        except (Outage, OSError) as error:
            self.outage, cause = error, error.cause if isinstance(error, Outage) else SandboxError.cause
            self.result.outcome, self.result.error = "error", Error(cause, printable(str(error)))
        self.result.steps, self.result.usage = self.trajectory.agent_steps, self.trajectory.usage
        self.result.seconds = round(time.monotonic() - started, 3)

    async def _loop(self, judge: Judge) -> None:
        settings, task = self._settings, self._task
        offer = "" if settings.no_give_up else f"\n\n{GIVE_UP_OFFER}"
        feedback = settings.done_gate_feedback or ("output" if task.gate else "score")
        gate = Gate(settings.done_gate_max_overrides, settings.done_gate_threshold, feedback)

        stop = await self._send(task.instruction + offer, judge)
        grade = await judge.grade(stop)
        self._record_first(stop, grade)
        self.first_changes = judge.changes
        while settings.done_gate and stop.claims_done and (decision := await self._ask(gate, judge)).refused:
            stop = await self._send(decision.message, judge)
        if self.result.gate:
            grade = await judge.grade(stop)
        self._record_final(stop, grade)

    async def _ask(self, gate: Gate, judge: Judge) -> Decision:
        verifier = self._task.gate or self._task.verifier
        decision = gate.review(await judge.verdict(verifier, "gate"))
        self.result.gate.append(decision)
        self.result.oracle_feedback |= decision.refused and self._task.gate is None
        return decision

    async def _send(self, message: str, judge: Judge) -> Stop:
        """One turn of the agent, within what is left of the trial's steps and time."""
        environment, steps, stop = judge.environment, self.trajectory.steps, Stop(ended="limit")
        if self.trajectory.agent_steps < environment.max_steps and self._seconds_left > 0:
            steps.append(Step("user", message))
            started = time.monotonic()
            with anyio.move_on_after(self._seconds_left) as clock:
                stop = await self._let_agent_work(message, environment)
            self._seconds_left -= time.monotonic() - started
            if clock.cancelled_caught and environment.silence > min(_LONGEST_SILENCE, self._settings.timeout / 2):
                raise ModelError(f"the time ran out while the model gave no answer for {environment.silence:.0f} s")
        if stop.ended != "limit" and (steps[-1].source, steps[-1].message, steps[-1].calls) != (
            "agent",
            stop.reply,
            [],
        ):
            steps.append(Step("agent", stop.reply))
        await judge.look()
        self.changes = judge.changes
        return stop

    async def _let_agent_work(self, message: str, environment: Environment) -> Stop:
        try:
            self._conversation = self._conversation or self._assignment.agent.start(environment)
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
        result.findings = list(grade.findings)

    def _record_final(self, stop: Stop, grade: Grade) -> None:
        result = self.result
        result.ended, result.score, result.reason = stop.ended, grade.score, grade.reason
        result.expectations = list(grade.expectations)
        result.findings = list(dict.fromkeys([*result.findings, *grade.findings]))
        if grade.passed is None:
            raise CheckError(grade.reason)
        result.outcome = "passed" if grade.passed else "failed"
