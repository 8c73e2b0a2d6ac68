"""A sandbox driven through one live shell. A back end only says how to start that shell and how to end it."""

import secrets
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from pathlib import Path
from shlex import quote
from subprocess import DEVNULL
from typing import Self

import anyio

from donegate.errors import DonegateError, OverLimit, SandboxError, Wrecked
from donegate.sandboxes import services
from donegate.sandboxes.by_commands import LARGEST_READ, FilesByCommands
from donegate.sandboxes.output import Output
from donegate.sandboxes.piped import Piped
from donegate.sandboxes.protocol import KILLED, Baseline, Completed, Sandbox
from donegate.sandboxes.renames import ALLOW_RENAMES
from donegate.sandboxes.timeouts import patiently
from donegate.work.changes import Changes

Sink = Callable[[bytes], None]

_LONGEST_ARGUMENT = 100_000
_START_TIMEOUT = 120
_CAPTURE_TIMEOUT = 600
_SECONDS_TO_END = 10

# Job control gives each command its own process group, so `kill 0` spares the shell. Descriptor 3 carries
# files out: commands don't inherit it, so a process left in the background can't print into them.
_GREETING = "set -m; umask 022; exec 3>&2 2>/dev/null"


class ShellSandbox(FilesByCommands):
    _is_on_an_overlay = False

    def __init__(self, profile: str) -> None:
        self._profile = profile
        self._shell: Piped | None = None
        self._turn = anyio.Lock(fast_acquire=True)
        self._has_worked = False
        self._command_name: str | None = None
        """If it is set, a time-out ends only the command."""
        self._opening = ""
        """Bash for the shell to run before all else."""
        self._ended: Piped | None = None
        self._notice = ""
        """Why a watch has ended that shell, until a command's output has said so."""
        self._failure: DonegateError | None = None
        """Why no further command may run."""

    @abstractmethod
    def _spawn(self) -> Piped:
        """Start bash, reading its script from standard input."""

    @abstractmethod
    async def _kill(self, shell: Piped) -> None:
        """End the shell and every process that came from it."""

    async def _settle(self) -> None:
        """Wait until the killed processes are gone."""

    async def _connect(self, shell: Piped) -> None:
        """Give a new shell its network."""

    async def _run_beside(self, script: str) -> None:
        """Run bash that can see and signal the sandbox's processes, while its own shell is busy."""
        await anyio.run_process(["bash", "-c", script], stdin=DEVNULL, check=False)

    async def _is_wrecked(self) -> bool:
        """Whether it is its commands' doing that no shell starts any more."""
        return False

    def _keep_services(self) -> None:
        self._command_name = f"donegate{secrets.token_hex(3)}"

    @asynccontextmanager
    async def running(self, changes: Changes | None = None) -> AsyncIterator[Self]:
        try:
            if changes:
                await self.apply(changes)
            yield self
        finally:
            await self._stop()

    async def run(
        self, command: str, *, stdin: bytes = b"", timeout: float | None = None, log: Path | None = None
    ) -> Completed:
        line = self._line(command, "2>&1 3>&-", stdin)
        exit_code = None
        with log.open("ab", buffering=0) if log else nullcontext() as file:
            output = Output(file)
            async with self._turn:
                shell = await self._live_shell()
                with patiently(timeout):
                    exit_code = await self._exchange(shell, line, output.add, stdin)
            if notice := self._notice:
                self._notice = ""
                output.add(f"\nAll processes were ended: {notice}.\n".encode())
        self._raise_if_failed()
        return Completed(exit_code, str(output))

    async def hand_to_agent(self) -> None:
        """From now on, all that happens in the sandbox is an agent's doing."""
        await self.allow_renames()

    async def allow_renames(self) -> None:
        """Of the baseline's folders. On an overlay that takes a copy of them."""
        if self._is_on_an_overlay and (done := await self.run(ALLOW_RENAMES)).exit_code != 0:
            raise SandboxError(f"could not copy the workspace: {done.output.strip()}")

    def _fail_for_disk_use(self, limit_mb: int) -> None:
        self._failure = self._failure or OverLimit(f"more than {limit_mb} MiB were written to disk", "disk_limit")

    def _raise_if_failed(self) -> None:
        if self._failure:
            raise self._failure.with_traceback(None)

    async def capture(self, command: str, stdin: bytes = b"", limit: int = LARGEST_READ) -> bytes | None:
        data = bytearray()

        def keep(chunk: bytes) -> None:
            data.extend(chunk[: limit + 1 - len(data)])

        async with self._turn:
            shell = await self._live_shell()
            with patiently(_CAPTURE_TIMEOUT):
                exit_code = await self._exchange(shell, self._line(command, ">&3", stdin), keep, stdin, descriptor=3)
                return bytes(data) if exit_code == 0 and len(data) <= limit else None
        return None

    def _line(self, command: str, redirection: str, stdin: bytes) -> str:
        code = quote(command.replace("\0", ""))
        start = f"exec bash -c {code}" if len(_encode(code)) < _LONGEST_ARGUMENT else f"eval {code}"
        if self._command_name:
            start = f"{services.naming(self._command_name)}; ({start}); exit $?"
        line = f"(cd {quote(self.workdir)} || exit; {start}) {redirection}"
        if not stdin:
            return f"{line} </dev/null"
        # All input must be used up, or the shell would take the rest for commands.
        return (
            f"head -c {len(stdin)} | ({line}; code=$?; cat >/dev/null; exit $code); "
            'set -- "${PIPESTATUS[@]}"; [ $1 = 0 ] || exit; (exit $2)'
        )

    async def _live_shell(self) -> Piped:
        self._raise_if_failed()
        if self._shell is not None and self._shell is self._ended:
            await self._stop()
        if self._shell is None:
            try:
                await self._start_shell()
            except SandboxError as error:
                if self._has_worked and await self._is_wrecked():
                    self._failure = Wrecked(str(error))
                self._raise_if_failed()
                raise
        assert self._shell is not None
        return self._shell

    async def _start_shell(self) -> None:
        try:
            self._shell = shell = self._spawn()
        except OSError as error:
            raise SandboxError(f"the sandbox did not start: {error}") from None
        said, exit_code = Output(), None
        profile = f"cd {quote(self.workdir)}; eval {quote(self._profile)} </dev/null >/dev/null; set +eu"
        try:
            with patiently(_START_TIMEOUT):
                if await _ask(shell, f"{self._opening}{_GREETING}", said.add, descriptor=3) == 0:
                    await self._connect(shell)
                    exit_code = await _ask(shell, profile, said.add, descriptor=3) if self._profile else 0
        finally:
            if exit_code != 0:
                await self._stop()
        if exit_code != 0:
            raise SandboxError(f"the sandbox did not start: {str(said).strip() or 'it gave no answer'}")
        self._has_worked = True

    async def _exchange(self, shell: Piped, line: str, sink: Sink, stdin: bytes = b"", descriptor: int = 1) -> int:
        try:
            exit_code = await _ask(shell, line, sink, stdin, descriptor)
        except BaseException:
            if not await self._end_command(shell):
                await self._stop()
            raise
        if exit_code is None:
            await self._stop()
            await self._live_shell()  # If a new shell starts, the command killed the old one: no outage.
        return KILLED if exit_code is None else exit_code

    async def _end_command(self, shell: Piped) -> bool:
        """Whether the command alone was ended, and the shell is ready for the next."""
        if self._command_name:
            with anyio.move_on_after(_SECONDS_TO_END, shield=True), suppress(SandboxError):
                await self._run_beside(services.ending(self._command_name))
                return await _ask(shell, ":", lambda _: None) == 0
        return False

    async def _stop(self) -> None:
        shell, self._shell = self._shell, None
        if shell:
            with anyio.CancelScope(shield=True):
                await self._kill(shell)
                await shell.close()
                await self._settle()


async def allow_renames(sandbox: Sandbox) -> None:
    if isinstance(sandbox, ShellSandbox):
        await sandbox.allow_renames()


async def starts_afresh(baseline: Baseline) -> bool:
    with suppress(SandboxError):
        async with baseline.open() as fresh:
            return (await fresh.run(":")).exit_code == 0
    return False


def _encode(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")  # file names need not be UTF-8
    except UnicodeEncodeError:
        return text.encode(errors="replace")


async def _ask(shell: Piped, line: str, sink: Sink, stdin: bytes = b"", descriptor: int = 1) -> int | None:
    """Send one line of script, and pass on what comes back until the line has ended or the shell has died."""
    marker = secrets.token_hex(16)
    try:
        shell.send(_encode(f"{line}; printf '{marker}%03d' $? >&{descriptor}\n") + stdin)
        return await _receive(shell, 1 if descriptor == 1 else 2, marker.encode(), sink)
    except OSError as error:
        raise SandboxError(f"could not store a command's output: {error}") from None


async def _receive(shell: Piped, descriptor: int, marker: bytes, sink: Sink) -> int | None:
    """The exit code that follows the marker, or None if the shell died first."""
    pending = b""
    try:
        while chunk := await shell.receive(descriptor):
            pending += chunk
            output, found, rest = pending.partition(marker)
            if found and len(rest) >= 3:
                pending = output
                return int(rest[:3]) if rest[:3].isdigit() else None
            # What follows the last line's end may be the start of the marker.
            sure = max(pending.rfind(b"\n") + 1, len(pending) - len(marker) - 3)
            sink(pending[:sure])
            pending = pending[sure:]
    finally:
        sink(pending)
    return None
