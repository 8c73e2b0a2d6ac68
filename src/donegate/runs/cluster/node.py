"""One node's worker, as the driver sees it."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import anyio
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from donegate.errors import InputError
from donegate.runs.assignment import Assignment, Attempt
from donegate.runs.cluster.parcel import pack
from donegate.runs.cluster.worker import Load, Worker

# Parcels hold keys. An argument over 100 KiB, or a call's arguments beyond 10 MiB, would go through Ray's
# object store, which spills to disk. Smaller ones go from memory to memory.
_PIECE = 90 * 1024
_PIECES_A_CALL = 64
_CALLS_AT_A_TIME = 100_000  # the driver sets the real limit, and `stop` must never wait in line
_SECONDS_TO_STOP = 60

_RemoteWorker: Any = ray.remote(Worker)


@dataclass(eq=False)
class _Seat:
    number: int
    assignment: Assignment | None = None


class Node:
    """Its methods raise Ray's errors."""

    def __init__(self, node_id: str, host: str) -> None:
        self.id, self.name = node_id, f"{host} ({node_id[:8]})"
        self._worker = _RemoteWorker.options(
            num_cpus=0,  # or it would wait for ever beside a trainer that holds some
            max_concurrency=_CALLS_AT_A_TIME,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node_id, soft=False),
            enable_task_events=False,  # the head would keep a record of each call
        ).remote()
        self._numbers = count()
        self._idle: list[_Seat] = []

    async def begin(self, briefing: bytes) -> None:
        if (theirs := await self._worker.version.remote()) != (ours := version("donegate")):
            raise InputError(f"it has donegate {theirs}, not {ours}")
        await self._worker.begin.remote(await self._send(briefing))

    async def has(self, question: bytes) -> bool:
        return bool(await self._worker.has.remote(await self._send(question)))

    async def attempt(self, assignment: Assignment, number: int, folder: Path) -> Attempt:
        seat = self._take_seat(assignment)
        try:
            if seat.assignment is not assignment:
                seat.assignment = None
                await self._worker.seat.remote(seat.number, await self._send(pack(assignment)))
                seat.assignment = assignment
            answer: tuple[Attempt, Load] = await self._worker.attempt.remote(seat.number, number)
            attempt, (parts, more) = answer
            _store(parts, folder)
            while more:
                parts, more = await self._worker.more.remote(seat.number)
                _store(parts, folder)
            return attempt
        finally:
            self._idle.append(seat)

    async def stop(self) -> None:
        with anyio.move_on_after(_SECONDS_TO_STOP, shield=True) as clock, suppress(ray.exceptions.RayError):
            await self._worker.stop.remote()
        if clock.cancelled_caught:
            ray.kill(self._worker)

    def _take_seat(self, assignment: Assignment) -> _Seat:
        if not self._idle:
            return _Seat(next(self._numbers))
        self._idle.remove(seat := next((s for s in self._idle if s.assignment is assignment), self._idle[0]))
        return seat

    async def _send(self, data: bytes) -> int:
        parcel, step = next(self._numbers), _PIECE * _PIECES_A_CALL
        for start in range(0, len(data), step):
            pieces = (data[at : at + _PIECE] for at in range(start, min(start + step, len(data)), _PIECE))
            await self._worker.receive.remote(parcel, *pieces)
        return parcel


def _store(parts: list[tuple[str, bytes]], folder: Path) -> None:
    for name, data in parts:
        if "/" in name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("ab") as file:
            file.write(data)
