"""A trial on a desktop. There is no copy to check: the judge looks at the very screen that the agent left."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from donegate.agents.desktop.steps import DesktopAgent, DesktopEnvironment, StepConversation
from donegate.agents.desktop.vision import VisionAgent
from donegate.agents.protocol import Conversation, Stop
from donegate.desktops.exit_codes import NOT_STARTED
from donegate.desktops.protocol import Desktop, DesktopTask
from donegate.errors import DeadDesktop, DesktopError, Outage
from donegate.network import without_password
from donegate.runs.trial import AgentAssignment
from donegate.runs.workplace import Grade, Workplace
from donegate.sandboxes.host_shell import HostShell
from donegate.text import shorten
from donegate.trajectory.model import Trajectory
from donegate.verdict import Verdict

_PROBE_PAUSE = 1.5
_PROBE_SECONDS = 3  # enough for three tries


class Pool:
    """Lends each desktop to one trial at a time, restored and known to be alive."""

    def __init__(self, desktops: dict[str, Desktop], reset_command: str | None, boot_timeout: float) -> None:
        self._free = list(desktops.items())
        self._reset_command, self._boot_timeout = reset_command, boot_timeout

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[Desktop]:
        """There are never more trials at a time than desktops."""
        name, desktop = self._free.pop(0)
        try:
            await self._restore(name)
            await self._wait_for(name, desktop)
            yield desktop
        finally:
            self._free.append((name, desktop))

    async def _restore(self, name: str) -> None:
        if self._reset_command:
            # It may well start a virtual machine, which must outlive it.
            env = {**os.environ, "DONEGATE_SERVER": name.partition("?")[0].rstrip("/")}
            shell = HostShell(os.getcwd(), env, spares_daemons=True)
            async with shell.running():
                done = await shell.run(self._reset_command, timeout=self._boot_timeout)
            if done.exit_code != 0:
                how = "ran out of time" if done.timed_out else f"failed with exit code {done.exit_code}"
                raise DeadDesktop(
                    f"--reset-command {how} for {without_password(name)}\n{shorten(done.output, 2000)}".strip()
                )

    async def _wait_for(self, name: str, desktop: Desktop) -> None:
        deadline = anyio.current_time() + (self._boot_timeout if self._reset_command else _PROBE_SECONDS)
        while True:
            try:
                return await desktop.reset()
            except DesktopError as error:
                if anyio.current_time() > deadline:
                    raise DeadDesktop(f"{without_password(name)} is not alive: {error}") from None
            await anyio.sleep(_PROBE_PAUSE)


@dataclass(frozen=True, kw_only=True)
class DesktopAssignment(AgentAssignment):
    task: DesktopTask
    new_agent: Callable[[], DesktopAgent]
    lend: Callable[[], AbstractAsyncContextManager[Desktop]]

    @asynccontextmanager
    async def open(self, trajectory: Trajectory, folder: Path) -> AsyncIterator[Workplace]:
        async with self.lend() as desktop:
            (files := folder / "files").mkdir()
            await self.task.set_up(desktop, files)
            yield _DesktopWorkplace(
                self, DesktopEnvironment(trajectory, self.settings.max_steps, desktop, self.name, folder)
            )


@dataclass
class _DesktopWorkplace:
    assignment: DesktopAssignment
    environment: DesktopEnvironment
    changes: None = None
    _verdict: Verdict | None = None
    """Of the desktop as it is now, so that an evaluator runs once at a stop."""

    def start_agent(self) -> Conversation:
        if isinstance(agent := self.assignment.new_agent(), VisionAgent):
            agent.model = agent.model.for_trial(self.environment)
        return StepConversation(agent, self.environment)

    async def collect_work(self) -> None:
        self._verdict = None

    async def gate_verdict(self) -> Verdict:
        if commands := self.assignment.settings.done_gate_command:
            return await self._run(commands)
        return await self._evaluate(gave_up=False)

    async def grade(self, stop: Stop) -> Grade:
        return Grade.of(await self._evaluate(stop.ended == "gave_up"))

    async def _evaluate(self, gave_up: bool) -> Verdict:
        if self._verdict is None or self._verdict.score is None:
            try:
                folder = self.environment.folder / "files"
                self._verdict = await self.assignment.task.evaluate(self.environment.desktop, folder, gave_up)
            except Outage as outage:
                self._verdict = Verdict(None, str(outage))
        return self._verdict

    async def _run(self, commands: Sequence[str]) -> Verdict:
        try:
            results = [(command, await self.environment.desktop.run(command, shell=True)) for command in commands]
        except Outage as outage:
            return Verdict(None, str(outage))
        failed = [(command, done) for command, done in results if done.exit_code != 0]
        reason = "\n".join(f"`{command}` failed with exit code {done.exit_code}." for command, done in failed)
        if any(done.exit_code in NOT_STARTED for _, done in failed):
            return Verdict(None, reason)
        output = shorten("\n".join(done.output for _, done in failed), 6000)
        return Verdict(1 - len(failed) / len(results), reason, output=output)
