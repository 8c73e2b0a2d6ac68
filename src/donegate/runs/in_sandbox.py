"""A trial in a sandbox. At each stop the agent's changes are taken out, and judged on a clean copy."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import anyio

from donegate.agents.command import CommandAgent
from donegate.agents.environment import Environment
from donegate.agents.programs.agent import ProgramAgent
from donegate.agents.protocol import Agent, Conversation, Stop
from donegate.errors import CheckError, UnusableWork
from donegate.expect import FinishedTrial
from donegate.expect.trial import CheckedExpectation
from donegate.judge.in_run import Checks, findings_without_checks, reason_for_the_author
from donegate.runs.baselines import Baselines
from donegate.runs.in_container import ContainerWorkplace
from donegate.runs.left_files import LeftFiles
from donegate.runs.trial import AgentAssignment
from donegate.runs.verifying import for_checks, uncheckable, verify
from donegate.runs.workplace import Grade, Workplace
from donegate.sandboxes.heavy import off_the_loop
from donegate.sandboxes.protocol import Access, Baseline
from donegate.sandboxes.shell import ShellSandbox
from donegate.tasks.harbor import HarborTask
from donegate.tasks.model import Task, Verifier, WorkspaceTask
from donegate.trajectory.downloads import downloads
from donegate.trajectory.interpret import interpret
from donegate.trajectory.model import Trajectory
from donegate.trajectory.reconcile import drop_idle_raw_calls, reconcile
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes

if TYPE_CHECKING:
    from donegate.judge.proof import Proof


@dataclass(frozen=True, kw_only=True)
class SandboxAssignment(AgentAssignment):
    task: Task
    agent: Agent | None
    """None in an `Episode`, whose caller does the work."""
    access: Access
    baselines: Baselines
    afterwards: Callable[[FinishedTrial], Awaitable[None]] | None = None
    """Is shown the trial once it has been graded, before its sandbox is closed."""

    @asynccontextmanager
    async def open(self, trajectory: Trajectory, folder: Path) -> AsyncIterator[Workplace]:
        baseline = await self.baselines.get(self.task.recipe)
        async with baseline.open(self.access) as sandbox:
            if isinstance(sandbox, ShellSandbox):
                await sandbox.hand_to_agent()
            trajectory.workdir = sandbox.workdir
            environment = Environment(trajectory, self.settings.max_steps, sandbox)
            if isinstance(self.task, HarborTask):
                tests = await self.task.tests.for_sandbox(sandbox)
                yield ContainerWorkplace(self.task, tests, self.baselines, self.start_agent, environment, folder)
            else:
                assert isinstance(self.task, WorkspaceTask)
                workplace = _FilesWorkplace(self, self.task, for_checks(baseline, self.settings), environment, folder)
                yield workplace
                if self.afterwards and workplace.finished:
                    trial, files = workplace.finished
                    with files.in_reach():
                        await self.afterwards(trial)

    def start_agent(self, environment: Environment) -> Conversation:
        assert self.agent is not None
        return self.agent.start(environment)

    def program(self) -> dict[str, str] | None:
        return self.agent.installation.identity() if isinstance(self.agent, ProgramAgent) else None

    def agent_files(self) -> dict[str, str]:
        if isinstance(self.agent, CommandAgent):
            return self.agent.own_files(self.access.folders)
        return super().agent_files()

    @property
    def without_gateway(self) -> str | None:
        return self.agent.without_gateway if isinstance(self.agent, ProgramAgent) else None


@dataclass
class _FilesWorkplace:
    """For work that is changes to files."""

    assignment: SandboxAssignment
    task: WorkspaceTask
    baseline: Baseline
    environment: Environment
    folder: Path
    """For the checks' logs."""
    changes: Changes = field(default_factory=Changes)
    """The work at the latest stop."""
    finished: tuple[FinishedTrial, LeftFiles] | None = None
    """What the expectations saw at the latest stop."""
    _unusable: Verdict | None = None
    _stops: int = 0
    _calls_seen: int = 0
    _verdicts: list[tuple[Verifier, Verdict]] = field(default_factory=list)
    _proof: "Proof | None" = None

    def start_agent(self) -> Conversation:
        return self.assignment.start_agent(self.environment)

    async def collect_work(self) -> None:
        """Take in the work, and what the agent did to bring it about."""
        self._stops, self.finished = self._stops + 1, None
        try:
            changes, self._unusable = await self.environment.bare_sandbox.changes(), None
        except UnusableWork as error:
            changes, self._unusable = self.changes, uncheckable(error)
        await off_the_loop(lambda: self._take_in(changes), self.changes, changes)

    def _take_in(self, changes: Changes) -> None:
        trajectory = self.environment.trajectory
        interpret(trajectory, self.task.project)
        reconcile(trajectory.calls[self._calls_seen :], self.changes, changes)
        drop_idle_raw_calls(trajectory)
        self._calls_seen = len(trajectory.calls)
        if changes != self.changes:
            self.changes, self._verdicts, self._proof = changes, [], None

    async def gate_verdict(self) -> Verdict:
        return await self._verdict(self.task.gate or self.task.verifier, "gate")

    async def proof(self) -> "Proof":
        from donegate.judge.proof.in_run import prove_in_a_run  # most runs make none

        assert isinstance(self.task.gate, Checks)
        log = self.folder / f"proof-{self._stops}.log"
        self._proof = self._proof or await prove_in_a_run(self.task.gate, self.baseline, self.changes, log)
        return self._proof

    async def _verdict(self, verifier: Verifier | None, purpose: str) -> Verdict:
        """The same work is never put through the same checks twice, unless they could not tell."""
        if known := self._unusable or next((v for asked, v in self._verdicts if asked == verifier), None):
            return known
        if verifier is None:
            return Verdict(None, "The task has no checks.")
        verdict = await verify(verifier, self.baseline, self.changes, self.folder / f"{purpose}-{self._stops}.log")
        if verdict.score is not None:
            self._verdicts.append((verifier, verdict))
        return verdict

    async def grade(self, stop: Stop) -> Grade:
        task = self.task
        verdict = await self._verdict(task.verifier, "verify")
        findings = verdict.findings
        if not task.verifier:
            findings = await off_the_loop(lambda: findings_without_checks(self.changes, task.ownership()), self.changes)
        if task.solution_is_public and self.assignment.access.network:
            findings += tuple(downloads(self.environment.trajectory))
        if verdict.score is None and task.verifier:
            return Grade(None, verdict.reason, None, findings)
        try:
            checked = await self._check(stop, verdict.score, findings)
        except CheckError as error:
            return Grade(verdict.score, str(error), None, findings)
        did_the_work = stop.ended != "limit" if verdict.score is None else verdict.score == 1
        passed = did_the_work and all(one.passed is not False for one in checked)
        return Grade(verdict.score, reason_for_the_author(verdict), passed, findings, checked, verdict.failing)

    async def _check(
        self, stop: Stop, score: float | None, findings: tuple[Finding, ...]
    ) -> tuple[CheckedExpectation, ...]:
        if not (self.task.expectations or self.assignment.afterwards):
            return ()
        trajectory, sandbox = self.environment.trajectory, self.environment.bare_sandbox
        home = (await sandbox.run("printf '%s\\n' ~")).output.partition("\n")[0]
        files = LeftFiles(sandbox, home, self.task.recipe, self.changes)
        calls_are = self._calls_are()
        trial = FinishedTrial(
            trajectory, self.changes, stop.reply, stop.ended, score, findings, home, files.read, calls_are
        )
        self.finished = trial, files
        with files.in_reach():
            return await anyio.to_thread.run_sync(lambda: tuple(map(trial.check, self.task.expectations)))

    def _calls_are(self) -> Literal["recorded", "unrecorded", "irrelevant"]:
        if self.assignment.agent_name == "reference":
            return "irrelevant"
        trajectory = self.environment.trajectory
        # Work that came about without a call shows that the agent goes around the record.
        goes_around = self.changes.paths and all(call.raw for call in trajectory.calls)
        return "recorded" if trajectory.records_calls and not goes_around else "unrecorded"
