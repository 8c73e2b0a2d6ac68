"""A trial in a sandbox. At each stop the agent's changes are taken out, and judged on a clean copy."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from donegate.agents.programs.agent import ProgramAgent
from donegate.agents.protocol import Agent, Conversation, Environment, Stop
from donegate.errors import CheckError, Outage, OverLimit, UnusableWork
from donegate.expect import Expectation, FinishedTrial
from donegate.runs.assignment import Assignment, Grade, Scene
from donegate.runs.baselines import Baselines
from donegate.runs.settings import Settings
from donegate.sandboxes.protocol import Access, Baseline, Sandbox
from donegate.tasks.model import Task, Verifier
from donegate.trajectory.downloads import downloads
from donegate.trajectory.interpret import interpret
from donegate.trajectory.model import Trajectory
from donegate.trajectory.reconcile import reconcile
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes, File


@dataclass(frozen=True, kw_only=True)
class SandboxAssignment(Assignment):
    task: Task
    agent: Agent
    access: Access
    baselines: Baselines
    settings: Settings
    forfeit: UnusableWork | None = None
    """Why the trial fails without being run."""

    @asynccontextmanager
    async def open(self, trajectory: Trajectory, folder: Path) -> AsyncIterator[Scene]:
        if self.forfeit:
            raise self.forfeit.with_traceback(None)
        baseline = await self.baselines.get(self.task.recipe)
        async with baseline.open(self.access) as sandbox:
            trajectory.workdir = sandbox.workdir
            for_checks = _Online(baseline) if self.settings.check_network else baseline
            environment = Environment(trajectory, self.settings.max_steps, sandbox)
            yield (_SceneInPlace if self.task.in_place else _Scene)(self, for_checks, environment, folder)

    def program(self) -> dict[str, str] | None:
        return self.agent.installation.identity() if isinstance(self.agent, ProgramAgent) else None


@dataclass
class _Scene:
    assignment: SandboxAssignment
    baseline: Baseline
    environment: Environment
    folder: Path
    """For the checks' logs."""
    changes: Changes = field(default_factory=Changes)
    """The work at the latest stop."""
    _unusable: Verdict | None = None
    _stops: int = 0
    _calls_seen: int = 0
    _verdicts: list[tuple[Verifier, Verdict]] = field(default_factory=list)

    def start_agent(self) -> Conversation:
        return self.assignment.agent.start(self.environment)

    async def look(self) -> None:
        """Take in the work, and what the agent did to bring it about."""
        self._stops += 1
        try:
            changes, self._unusable = await self.environment.sandbox.changes(), None
        except UnusableWork as error:
            changes, self._unusable = self.changes, Verdict(0, f"The work cannot be checked: {error}.")
        trajectory = self.environment.trajectory
        interpret(trajectory, self.assignment.task.project)
        reconcile(trajectory.calls[self._calls_seen :], self.changes, changes)
        self._calls_seen = len(trajectory.calls)
        if changes != self.changes:
            self.changes, self._verdicts = changes, []

    async def for_gate(self) -> Verdict:
        return await self._verdict(self.assignment.task.gate or self.assignment.task.verifier, "gate")

    async def _verdict(self, verifier: Verifier | None, purpose: str) -> Verdict:
        """The same work is never put through the same checks twice, unless they could not tell."""
        if known := self._unusable or next((v for asked, v in self._verdicts if asked == verifier), None):
            return known
        if verifier is None:
            return Verdict(None, "The task has no checks.")
        try:
            verdict = await verifier.verify(self.baseline, self.changes, self.folder / f"{purpose}-{self._stops}.log")
        except Outage as outage:
            return Verdict(None, str(outage))
        except OverLimit as error:
            verdict = Verdict(0, f"The checks were stopped: {error}.", (Finding.of(error),))
        if verdict.score is not None:
            self._verdicts.append((verifier, verdict))
        return verdict

    async def grade(self, stop: Stop) -> Grade:
        task = self.assignment.task
        verdict = await self._verdict(task.verifier, "verify")
        findings = verdict.findings if task.verifier else task.protection.undo(self.changes)[1]
        if task.is_row and self.assignment.access.network:
            findings += tuple(downloads(self.environment.trajectory))
        if verdict.score is None and task.verifier:
            return Grade(None, verdict.reason, None, findings)
        trial = await self._finished(stop, verdict.score, findings)
        try:
            checked = tuple(map(trial.check, task.expectations))
        except CheckError as error:
            return Grade(verdict.score, str(error), None, findings)
        did_the_work = stop.ended != "limit" if verdict.score is None else verdict.score == 1
        passed = did_the_work and all(one.passed is not False for one in checked)
        return Grade(verdict.score, verdict.reason, passed, findings, checked)

    async def _finished(self, stop: Stop, score: float | None, findings: tuple[Finding, ...]) -> FinishedTrial:
        task, trajectory = self.assignment.task, self.environment.trajectory
        files = dict(task.recipe.files)
        for path in (one.file for one in task.expectations if isinstance(one, Expectation) and one.file):
            files.pop(path, None)
            with suppress(FileNotFoundError):  # it may be the setup's
                files[path] = File(await self.environment.sandbox.read(path))
        # Work that came about without a call shows that the agent goes around the record.
        is_recorded = trajectory.records_calls and bool(trajectory.calls or not self.changes.paths)
        is_reference = self.assignment.agent_name == "reference"
        trial = FinishedTrial(trajectory, self.changes, stop.reply, stop.ended, score, findings, files)
        return replace(trial, calls_are="irrelevant" if is_reference else "recorded" if is_recorded else "unrecorded")


@dataclass
class _SceneInPlace:
    """For work that is the whole container, and can't be taken out of it."""

    assignment: SandboxAssignment
    baseline: Baseline
    environment: Environment
    folder: Path
    changes: None = None
    _stops: int = 0
    _verdict: Verdict | None = None

    def start_agent(self) -> Conversation:
        return self.assignment.agent.start(self.environment)

    async def look(self) -> None:
        self._stops, self._verdict = self._stops + 1, None
        interpret(self.environment.trajectory)

    async def for_gate(self) -> Verdict:
        verifier = self.assignment.task.in_place
        assert verifier is not None
        if self._verdict is None:
            log = self.folder / f"verify-{self._stops}.log"
            self._verdict = await verifier.verify(self.environment.sandbox, log, self.assignment.baselines.get)
        return self._verdict

    async def grade(self, stop: Stop) -> Grade:
        return Grade.of(await self.for_gate())


@dataclass(frozen=True)
class _Online:
    baseline: Baseline

    def open(
        self, access: Access | None = None, changes: Changes | None = None
    ) -> AbstractAsyncContextManager[Sandbox]:
        return self.baseline.open(Access(network=True), changes)
