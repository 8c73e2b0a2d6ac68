"""A live shell on this machine, with no isolation, that still finds every process it started."""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress

import anyio
import psutil
from anyio.abc import Process

from donegate.sandboxes.shell import ShellSandbox

_MARK = "DONEGATE_SANDBOX"


class HostShell(ShellSandbox):
    def __init__(
        self, workdir: str, env: Mapping[str, str], profile: str = "", *, spares_daemons: bool = False
    ) -> None:
        super().__init__(profile)
        self.workdir, self._spares_daemons = workdir, spares_daemons
        self._env = {**env, _MARK: secrets.token_hex(8)}

    async def _spawn(self) -> Process:
        return await anyio.open_process(["bash", "--norc"], cwd="/", env=self._env, start_new_session=True)

    async def _kill(self, shell: Process) -> None:
        if self._spares_daemons:
            with suppress(ProcessLookupError):
                shell.kill()
            return
        # Stopped first, so that none can fork or lose its parent while the others are looked for.
        found: set[psutil.Process] = set()
        while more := self._processes(shell, found):
            found |= more
            for process in more:
                with suppress(psutil.Error):
                    process.suspend()
        for process in found:
            with suppress(psutil.Error):
                process.kill()

    def _processes(self, shell: Process, known: set[psutil.Process]) -> set[psutil.Process]:
        """A daemon leaves its session and its parent, but keeps its environment."""
        pids, more = {process.pid for process in known}, set()
        for pid in set(psutil.pids()) - pids:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if (
                    os.getsid(pid) == shell.pid
                    or process.ppid() in pids
                    or process.environ().get(_MARK) == self._env[_MARK]
                ):
                    more.add(process)
        return more
