"""A sandbox's files, reached through its commands. There no link that an agent made can lead to the host's files."""

from abc import ABC, abstractmethod
from pathlib import PurePosixPath
from shlex import quote

from donegate.errors import SandboxError
from donegate.sandboxes.archives import unpacking
from donegate.sandboxes.heavy import off_the_loop
from donegate.sandboxes.protocol import Completed
from donegate.work.changes import Changes

LARGEST_READ = 256 * 1024**2


class FilesByCommands(ABC):
    workdir: str

    @abstractmethod
    async def run(self, command: str, *, stdin: bytes = b"") -> Completed: ...

    @abstractmethod
    async def capture(self, command: str, stdin: bytes = b"", limit: int = LARGEST_READ) -> bytes | None:
        """Exactly what a command writes to standard output; None if it fails, or writes more than `limit` bytes."""

    async def read(self, path: str) -> bytes:
        file = quote(str(PurePosixPath(self.workdir, path)))
        if (data := await self.capture(f"[ -f {file} ] && head -c {LARGEST_READ + 1} {file}")) is None:
            raise FileNotFoundError(f"{path} is not a readable file of at most 256 MiB")
        return data

    async def write(self, path: str, data: bytes) -> None:
        file = PurePosixPath(self.workdir, path)
        done = await self.run(f"mkdir -p {quote(str(file.parent))} && cat >{quote(str(file))}", stdin=data)
        if done.exit_code != 0:
            raise OSError(f"cannot write {path}: {done.output.strip()}")

    async def apply(self, changes: Changes) -> None:
        if changes.paths:
            command, stdin = await off_the_loop(lambda: unpacking(changes), changes)
            if (done := await self.run(command, stdin=stdin)).exit_code != 0:
                raise SandboxError(f"could not copy the work for checking: {done.output.strip()}")
