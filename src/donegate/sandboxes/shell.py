"""A sandbox driven through one live shell. A back end only says how to start that shell and how to end it."""

import io
import secrets
import tarfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from shlex import quote
from typing import Self

import anyio
from anyio.abc import ByteReceiveStream, Process

from donegate.errors import SandboxError
from donegate.grading.changes import Changes
from donegate.sandboxes.output import Output
from donegate.sandboxes.protocol import Completed

Sink = Callable[[bytes], None]

KILLED = 137
_LONGEST_ARGUMENT = 100_000
_LARGEST_READ = 256 * 1024**2
_START_TIMEOUT = 120

# Job control gives each command its own process group, so `kill 0` spares the shell. Descriptor 3 carries
# files out: commands don't inherit it, so a process left in the background can't print into them.
_GREETING = "set -m; exec 3>&2 2>/dev/null"


class ShellSandbox(ABC):
    workdir: str

    def __init__(self) -> None:
        self._shell: Process | None = None
        self._turn = anyio.Lock()

    @abstractmethod
    async def _spawn(self) -> Process:
        """Start bash, reading its script from standard input."""

    @abstractmethod
    async def _kill(self, shell: Process) -> None:
        """End the shell and every process that came from it."""

    @abstractmethod
    async def changes(self) -> Changes: ...

    @asynccontextmanager
    async def running(self, changes: Changes | None = None) -> AsyncIterator[Self]:
        try:
            if changes and changes.paths:
                await self._apply(changes)
            yield self
        finally:
            await self._stop()

    async def run(
        self, command: str, *, stdin: bytes = b"", timeout: float | None = None, log: Path | None = None
    ) -> Completed:
        code = quote(command.replace("\0", ""))
        start = f"exec bash -c {code}" if len(_encode(code)) < _LONGEST_ARGUMENT else f"eval {code}"
        line = f"(cd {quote(self.workdir)} || exit; {start}) 2>&1 3>&-"
        if stdin:
            # All input must be used up, or the shell would take the rest for commands.
            line = (
                f"head -c {len(stdin)} | ({line}; code=$?; cat >/dev/null; exit $code); "
                'set -- "${PIPESTATUS[@]}"; [ $1 = 0 ] || exit; (exit $2)'
            )
        else:
            line += " </dev/null"
        exit_code = None
        with log.open("ab") if log else nullcontext() as file:
            output = Output(file)
            async with self._turn:
                shell = await self._live_shell()
                with anyio.move_on_after(timeout):
                    exit_code = await self._exchange(shell, line, output.add, stdin)
        return Completed(exit_code, str(output))

    async def read(self, path: str) -> bytes:
        file, data = quote(str(PurePosixPath(self.workdir, path))), bytearray()
        line = f"[ -f {file} ] && head -c {_LARGEST_READ + 1} {file} >&3"
        async with self._turn:
            exit_code = await self._exchange(await self._live_shell(), line, data.extend, descriptor=3)
        if exit_code != 0 or len(data) > _LARGEST_READ:
            raise FileNotFoundError(f"{path} is not a readable file of at most 256 MiB")
        return bytes(data)

    async def write(self, path: str, data: bytes) -> None:
        file = PurePosixPath(self.workdir, path)
        done = await self.run(f"mkdir -p {quote(str(file.parent))} && cat >{quote(str(file))}", stdin=data)
        if done.exit_code != 0:
            raise OSError(f"cannot write {path}: {done.output.strip()}")

    async def _apply(self, changes: Changes) -> None:
        """Done from the inside, where no link that an agent made can lead to the host's files."""
        paths = [f"./{path}" for path in changes.paths]
        folders = sorted({path.rpartition("/")[0] for path in paths})
        command = (
            f"printf '%s\\0' {' '.join(map(quote, folders))} | xargs -0 chmod u+w 2>/dev/null; "
            f"printf '%s\\0' {' '.join(map(quote, paths))} | xargs -0 rm -rf && tar -xmpof -"
        )
        done = await self.run(command, stdin=_archive(changes))
        if done.exit_code != 0:
            raise SandboxError(f"could not copy the work for checking: {done.output.strip()}")

    async def _live_shell(self) -> Process:
        if self._shell is None:
            try:
                with anyio.CancelScope(shield=True):
                    self._shell = shell = await self._spawn()
            except OSError as error:
                raise SandboxError(f"the sandbox did not start: {error}") from None
            said, exit_code = Output(), None
            with anyio.move_on_after(_START_TIMEOUT):
                exit_code = await self._exchange(shell, _GREETING, said.add, descriptor=3)
            if exit_code != 0 or self._shell is None:
                raise SandboxError(f"the sandbox did not start: {str(said).strip() or 'it gave no answer'}")
        return self._shell

    async def _exchange(
        self, shell: Process, line: str, sink: Sink, stdin: bytes = b"", descriptor: int = 1
    ) -> int:
        """Send one line of script, and pass on what comes back until the line has ended."""
        marker = secrets.token_hex(16)
        script = _encode(f"{line}; printf '{marker}%03d' $? >&{descriptor}\n") + stdin
        stream = shell.stdout if descriptor == 1 else shell.stderr
        assert stream is not None
        exit_code = None
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(_send, shell, script)
                exit_code = await _receive(stream, marker.encode(), sink)
                group.cancel_scope.cancel()
        except* OSError as errors:
            raise SandboxError(f"could not store a command's output: {errors.exceptions[0]}") from None
        finally:
            if exit_code is None:
                await self._stop()
        if exit_code is None and line != _GREETING:
            await self._live_shell()  # If a new shell starts, the command killed the old one: no outage.
        return KILLED if exit_code is None else exit_code

    async def _stop(self) -> None:
        shell, self._shell = self._shell, None
        if shell:
            with anyio.CancelScope(shield=True):
                await self._kill(shell)
                await shell.aclose()


def _encode(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")  # file names need not be UTF-8
    except UnicodeEncodeError:
        return text.encode(errors="replace")


async def _send(shell: Process, script: bytes) -> None:
    assert shell.stdin is not None
    with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError):
        await shell.stdin.send(script)


async def _receive(stream: ByteReceiveStream, marker: bytes, sink: Sink) -> int | None:
    """The exit code that follows the marker, or None if the shell died first."""
    pending = b""
    try:
        async for chunk in stream:
            pending += chunk
            output, found, rest = pending.partition(marker)
            if found and len(rest) >= 3:
                pending = output
                return int(rest[:3]) if rest[:3].isdigit() else None
            sure = max(0, len(pending) - len(marker) - 3)  # the rest may be the start of the marker
            sink(pending[:sure])
            pending = pending[sure:]
    finally:
        sink(pending)
    return None


def _archive(changes: Changes) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, change in sorted(changes.paths.items()):
            if file := change.after:
                member = tarfile.TarInfo(path)
                member.mode = file.mode & 0o777
                if file.is_link:
                    member.type, member.linkname = tarfile.SYMTYPE, file.data.decode(errors="surrogateescape")
                elif file.is_folder:
                    member.type = tarfile.DIRTYPE
                else:
                    member.size = len(file.data)
                archive.addfile(member, io.BytesIO(file.data))
    return buffer.getvalue()
