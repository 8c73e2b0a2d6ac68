"""A live shell on this machine that finds every process it started, and can be held to limits."""

import os
import secrets
import signal
import threading
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

import anyio
import psutil

from donegate.errors import OverLimit, SandboxError
from donegate.sandboxes.cgroups import Cgroup
from donegate.sandboxes.disk_use import DiskUse
from donegate.sandboxes.piped import Piped
from donegate.sandboxes.processes import MARK, Census, has_more_threads, uses_more_memory
from donegate.sandboxes.protocol import MIB, Completed, Limits
from donegate.sandboxes.shell import ShellSandbox
from donegate.sandboxes.watch import Watch
from donegate.work.changes import Changes

_WATCH = Watch(pause=0.2)
_CENSUS = Census()
"""For the watch's thread alone."""


class HostShell(ShellSandbox):
    def __init__(
        self, workdir: str, env: Mapping[str, str], profile: str = "", *, spares_daemons: bool = False
    ) -> None:
        super().__init__(profile)
        self.workdir, self._spares_daemons = workdir, spares_daemons
        self._env = {**env, MARK: secrets.token_hex(8)}

    def _spawn(self) -> Piped:
        return self._start(["bash", "--norc"])

    def _start(self, command: Sequence[str], descriptors: Sequence[int] = ()) -> Piped:
        self._born = time.monotonic()
        # Variables are handed down, not put on the command line, where every user could read a key.
        return Piped(command, self._env, descriptors)

    async def _kill(self, shell: Piped) -> None:
        if self._spares_daemons:
            shell.kill()
        else:
            self._kill_all(shell.pid)

    def _kill_all(self, shell: int) -> None:
        # Stopped first, so that none can fork or lose its parent while the others are looked for. The kernel wakes
        # a stopped group whose parent dies, so there is another look after the killing.
        census, found = Census(), set[psutil.Process]()
        while alive := self._stop_all(shell, census, found):
            for process in alive:
                with suppress(psutil.Error):
                    process.kill()
            found |= alive

    def _stop_all(self, shell: int, census: Census, known: set[psutil.Process]) -> set[psutil.Process]:
        stopped: set[psutil.Process] = set()
        while True:
            census.add(self._recent_ids(shell))
            if not (more := census.of(shell, self._env[MARK]) - known - stopped):
                return stopped
            stopped |= more
            for process in sorted(more, key=lambda one: one.pid != shell):  # or it would report a stopped job
                with suppress(psutil.Error):
                    process.suspend()

    def _recent_ids(self, shell: int) -> Iterable[int]:
        """Ids are given out in order, and within a second they don't come all the way round. Threads have ids too."""
        if time.monotonic() < self._born + 1:
            with suppress(OSError), open("/proc/sys/kernel/ns_last_pid", "rb", buffering=0) as last:
                if 0 < len(since := range(shell, int(last.read()) + 1)) < 200:
                    return since
        return psutil.pids()


class TetheredShell(HostShell):
    """Its commands end with donegate, even after `kill -9`. They might otherwise run for ever."""

    async def run(
        self, command: str, *, stdin: bytes = b"", timeout: float | None = None, log: Path | None = None
    ) -> Completed:
        # In the command's process group, but no job of its shell, for which `wait` would wait.
        watch = f"( {{ while kill -0 {os.getpid()}; do sleep 1; done; kill -9 0; }} &>/dev/null & )"
        return await super().run(f"{watch}; {command}", stdin=stdin, timeout=timeout, log=log)


class LimitedShell(HostShell):
    """All that it writes lies under `folder`."""

    def __init__(self, workdir: str, env: Mapping[str, str], profile: str, folder: Path, limits: Limits) -> None:
        super().__init__(workdir, env, profile)
        self._folder, self._limits = folder, limits
        self._killing = threading.Lock()
        self._is_agents = False

    @asynccontextmanager
    async def running(self, changes: Changes | None = None) -> AsyncIterator[Self]:
        self._disk = DiskUse(self._folder)
        try:
            self._cgroup = Cgroup.make(self._limits)
        except OSError as error:
            raise SandboxError(f"cannot make a control group: {error}") from None
        try:
            with _WATCH.including(self._look):
                async with super().running(changes):
                    yield self
        finally:
            if self._cgroup:
                self._cgroup.release(self._limits)

    async def hand_to_agent(self) -> None:
        await super().hand_to_agent()
        self._disk, self._is_agents = DiskUse(self._folder), True

    async def run(
        self, command: str, *, stdin: bytes = b"", timeout: float | None = None, log: Path | None = None
    ) -> Completed:
        done = await super().run(command, stdin=stdin, timeout=timeout, log=log)
        if self._disk.may_exceed(self._limits.disk_mb):
            await anyio.to_thread.run_sync(self._measure_disk_use)
        self._raise_if_failed()
        return done

    def _start(self, command: Sequence[str], descriptors: Sequence[int] = ()) -> Piped:
        if (used := self._cgroup) and used.threads():  # the last shell's dead count until they are reaped, if ever
            self._cgroup = Cgroup.make(self._limits)
            used.remove()
        doors = self._cgroup.doors() if self._cgroup else []
        self._opening = "".join(f"echo 0 >&{door} || exit; exec {door}>&-; " for door in doors)
        try:
            return super()._start(command, doors)
        finally:
            for door in doors:
                os.close(door)

    async def _kill(self, shell: Piped) -> None:
        with self._killing:
            self._kill_all(shell.pid)

    async def _settle(self) -> None:
        with anyio.move_on_after(5):  # the dying may still write, and their group can't be removed
            while self._cgroup and self._cgroup.members():
                await anyio.sleep(0.002)

    def _kill_all(self, shell: int) -> None:
        if self._cgroup:
            with suppress(ProcessLookupError):
                os.killpg(shell, signal.SIGKILL)  # it may not have joined yet
            self._cgroup.kill(but=shell)
        else:
            super()._kill_all(shell)

    def _look(self) -> None:
        if not (shell := self._shell) or shell is self._ended:
            return
        if self._disk.may_exceed(self._limits.disk_mb):
            self._measure_disk_use()
        if excess := str(self._failure or "") or self._excess(shell.pid):
            with self._killing:
                if self._shell is shell:
                    self._ended, self._notice = shell, excess
                    self._kill_all(shell.pid)

    def _measure_disk_use(self) -> None:
        is_full, place = self._disk.is_full, self._folder.parent
        if self._disk.exceeds(self._limits.disk_mb):
            self._fail_for_disk_use(self._limits.disk_mb)
        elif is_full and self._is_agents and self._disk.has_filled_it():
            self._failure = self._failure or OverLimit(f"the agent has filled the disk under {place}", "disk_limit")
        elif is_full:  # a command that fails for that says nothing about the work
            self._failure = self._failure or SandboxError(f"the disk under {place} is full")

    def _excess(self, shell: int) -> str | None:
        limits, processes = self._limits, set[psutil.Process]()
        if not self._cgroup:
            _CENSUS.renew()
            processes = _CENSUS.of(shell, self._env[MARK])
        most = limits.max_processes
        if self._cgroup.threads() > most if self._cgroup else has_more_threads(processes, most):
            return f"there were more than {most} processes and threads"
        if processes and uses_more_memory(processes, limits.memory_mb * MIB - self._memory_in_files(shell)):
            return f"more than {limits.memory_mb} MiB of memory were in use"
        return None

    def _memory_in_files(self, shell: int) -> int:
        return 0
