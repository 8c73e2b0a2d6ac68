"""A process behind three pipes. asyncio's own takes a thread and several tasks, which a short trial would feel."""

import asyncio
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import IO, cast

import anyio

_CHUNK = 65536


class Piped:
    def __init__(
        self, command: Sequence[str], env: Mapping[str, str] | None = None, descriptors: Sequence[int] = ()
    ) -> None:
        pipe = subprocess.PIPE
        self._process = process = subprocess.Popen(
            command, 0, None, pipe, pipe, pipe, cwd="/", env=env, start_new_session=True, pass_fds=descriptors
        )
        self.pid, self._unsent = process.pid, memoryview(b"")
        self._pipes = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        os.set_blocking(self._pipes[0].fileno(), False)

    def send(self, data: bytes) -> None:
        """What does not fit into the pipe follows while the caller receives. A dead process loses it."""
        self._unsent = memoryview(bytes(self._unsent) + data)
        self._send_more()
        if self._unsent:
            asyncio.get_running_loop().add_writer(self._pipes[0], self._send_more)

    def _send_more(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._pipes[0].fileno(), self._unsent) :]
        except BlockingIOError:
            return
        except OSError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            asyncio.get_running_loop().remove_writer(self._pipes[0].fileno())

    async def receive(self, descriptor: int) -> bytes:
        """Of standard output (1) or error (2). Nothing means the end."""
        with self._dropping_output() if descriptor == 2 else nullcontext():
            await anyio.wait_readable(pipe := self._pipes[descriptor].fileno())
        return os.read(pipe, _CHUNK)

    @contextmanager
    def _dropping_output(self) -> Iterator[None]:
        """Docker and Podman carry both outputs in one stream, where unread output would hold up the other."""
        loop, output = asyncio.get_running_loop(), self._pipes[1].fileno()
        loop.add_reader(output, lambda: os.read(output, _CHUNK) or loop.remove_reader(output))
        try:
            yield
        finally:
            loop.remove_reader(output)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def close(self) -> None:
        """Wait for the end of a process that has been killed."""
        asyncio.get_running_loop().remove_writer(self._pipes[0].fileno())
        for pipe in self._pipes:
            pipe.close()
        pause = 0.001
        while self._process.poll() is None:
            await anyio.sleep(pause)
            pause = min(pause * 1.5, 0.1)
