"""The process on each node. It runs trials as the local executor does, in one event loop."""

import pickle
import signal
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import anyio
from ray.actor import exit_actor

from donegate.errors import InputError
from donegate.runs.assignment import Assignment, Attempt
from donegate.runs.baselines import Baselines
from donegate.runs.cluster.parcel import unpack
from donegate.runs.executor import LocalExecutor
from donegate.sandboxes import check_sandbox_name
from donegate.sandboxes.backends import problem_of
from donegate.sandboxes.scratch import remove, scratch_folder

_LOAD_BYTES = 4 * 1024**2

Load = tuple[list[tuple[str, bytes]], bool]
"""Parts of a trial's files, by their paths, and whether more follow."""


@dataclass(frozen=True)
class Briefing:
    """What is the same for all of a run's trials."""

    executor: LocalExecutor
    baselines: dict[str, Baselines]
    places: frozenset[tuple[str, bool]]
    """Each sandbox that some trial runs in, and whether that trial has an image."""
    folders: frozenset[Path]
    """Shown to the agent. They don't travel."""
    program: dict[str, str] | None
    sample: bytes
    """One assignment's parcel, to see that its agent can be loaded."""


class Worker:
    """A seat runs one trial at a time, and keeps its task for the next. Parcels and seats go by numbers."""

    def __init__(self) -> None:
        self._parcels: defaultdict[int, list[bytes]] = defaultdict(list)
        self._seated: dict[int, Assignment] = {}
        self._unsent: dict[int, Iterator[Load]] = {}
        self._running: set[anyio.CancelScope] = set()
        self._stopped = False
        self._cleanup = AsyncExitStack()

    async def version(self) -> str:
        return version("donegate")

    async def receive(self, parcel: int, *pieces: bytes) -> None:
        self._parcels[parcel] += pieces

    async def begin(self, parcel: int) -> None:
        """Raises if trials would not go here as they would on the driver."""
        # Ray starts its processes with SIGINT blocked. The tests that we run would inherit that, and some would fail.
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self._briefing: Briefing = pickle.loads(self._take(parcel))
        for name, image in sorted(self._briefing.places):
            check_sandbox_name(name)
            if problem := problem_of(name, image=image):
                raise InputError(problem)
        for folder in self._briefing.folders:
            if not folder.exists():
                raise InputError(f"the agent needs {folder}, which is not there")
        self._folder = await self._cleanup.enter_async_context(scratch_folder())
        if unpack(self._briefing.sample, self._briefing.baselines, self._folder).program() != self._briefing.program:
            raise InputError("the agent program there is another build")

    async def has(self, parcel: int) -> bool:
        baselines, recipe = unpack(self._take(parcel), self._briefing.baselines, self._folder)
        return bool(await baselines.has(recipe))

    async def seat(self, seat: int, parcel: int) -> None:
        self._seated[seat] = unpack(self._take(parcel), self._briefing.baselines, _emptied(self._folder / str(seat)))

    async def attempt(self, seat: int, number: int) -> tuple[Attempt, Load]:
        if not self._stopped:
            folder = _emptied(self._folder / str(seat) / "trial")
            with anyio.CancelScope() as scope:
                self._running.add(scope)
                try:
                    attempt = await self._briefing.executor.attempt(self._seated[seat], number, folder)
                finally:
                    self._running.remove(scope)
                self._unsent[seat] = _loads(folder)
                return attempt, await self.more(seat)
        raise InterruptedError("it was stopped")

    async def more(self, seat: int) -> Load:
        return next(self._unsent[seat])

    async def stop(self) -> None:
        """Ends the process once every sandbox is gone, so the caller sees the worker die."""
        self._stopped = True
        for scope in self._running:
            scope.cancel()
        while self._running:
            await anyio.sleep(0.02)
        await self._cleanup.aclose()
        exit_actor()  # unlike `ray.kill`, this lets the back ends remove what they keep until exit

    def _take(self, parcel: int) -> bytes:
        return b"".join(self._parcels.pop(parcel))


def _emptied(folder: Path) -> Path:
    remove(folder)
    folder.mkdir()
    return folder


def _loads(folder: Path) -> Iterator[Load]:
    """A log may be far larger than anyone's memory."""
    parts: list[tuple[str, bytes]] = []
    room = _LOAD_BYTES
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            while True:
                parts.append((str(path.relative_to(folder)), data := file.read(room)))
                if room := room - len(data):
                    break
                yield parts, True
                parts, room = [], _LOAD_BYTES
    yield parts, False
