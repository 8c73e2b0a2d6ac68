"""Which waiting trial goes to which node. No node idles while a trial waits."""

import math
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import anyio

N = TypeVar("N", bound=Hashable)


@dataclass(eq=False)
class _Request(Generic[N]):
    need: str
    avoid: Collection[N]
    placed: anyio.Event = field(default_factory=anyio.Event)
    node: N | None = None


class Placement(Generic[N]):
    """A trial's `need` names its image or setup, which is slow to get for a node that lacks it."""

    def __init__(self, jobs: int | None) -> None:
        self.cpus: dict[N, float] = {}
        self._jobs = jobs
        self._busy: dict[N, int] = {}
        self._holders: defaultdict[str, set[N]] = defaultdict(set)
        self._waiting: list[_Request[N]] = []

    @property
    def slots(self) -> int:
        return self._jobs or sum(map(math.ceil, self.cpus.values()))

    def add(self, node: N, cpus: float) -> None:
        self.cpus[node], self._busy[node] = cpus, 0
        self._dispatch()

    def remove(self, node: N) -> None:
        if node in self.cpus:
            del self.cpus[node], self._busy[node]
            for holders in self._holders.values():
                holders.discard(node)
            self._dispatch()

    def note(self, node: N, need: str) -> None:
        """The node has this already."""
        if node in self.cpus:
            self._holders[need].add(node)

    @asynccontextmanager
    async def node_for(self, need: str, avoid: Collection[N] = ()) -> AsyncIterator[N]:
        """It is one to `avoid` only if there is no other."""
        self._waiting.append(request := _Request(need, avoid))
        try:
            self._dispatch()
            await request.placed.wait()
            assert request.node is not None
            yield request.node
        finally:
            if request.node is None:
                self._waiting.remove(request)
            elif request.node in self._busy:
                self._busy[request.node] -= 1
                self._dispatch()

    def _dispatch(self) -> None:
        while self._waiting and (free := self._free()) and (match := self._match(free)):
            request, node = match
            self._waiting.remove(request)
            self._busy[node] += 1
            self.note(node, request.need)
            request.node = node
            request.placed.set()

    def _free(self) -> set[N]:
        """--jobs is shared out by the nodes' processors."""
        if not self.cpus or sum(self._busy.values()) >= self.slots:
            return set()
        share = self._jobs / sum(self.cpus.values()) if self._jobs else 1
        return {node for node, cpus in self.cpus.items() if self._busy[node] < cpus * share}

    def _match(self, free: set[N]) -> tuple[_Request[N], N] | None:
        """In this order: a second try, a trial whose need a free node has, one that no node has, the oldest."""
        for request in self._waiting:
            if request.avoid and (others := free & (self.cpus.keys() - request.avoid or free)):
                return request, min(others, key=self._load)
        waiting = [request for request in self._waiting if not request.avoid]
        for request in waiting:
            if ready := self._holders[request.need] & free:
                return request, min(ready, key=self._load)
        unclaimed = (request for request in waiting if not self._holders[request.need])
        return (next(unclaimed, waiting[0]), min(free, key=self._load)) if waiting else None

    def _load(self, node: N) -> float:
        return self._busy[node] / self.cpus[node]
