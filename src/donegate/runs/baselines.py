"""The baselines of a run, and the back end that makes them."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import anyio

from donegate.errors import Outage, Pruned
from donegate.runs.settings import SandboxSettings
from donegate.sandboxes.backends import new_backend
from donegate.sandboxes.protocol import Access, Backend, Baseline, Limits, Recipe, Sandbox
from donegate.tasks import SUITES
from donegate.work.changes import Changes

_MOST_PRUNINGS = 3


class Baselines:
    """Each recipe is prepared once, also when that fails. For use in one event loop."""

    def __init__(self, kind: str, settings: SandboxSettings, hidden: frozenset[Path]) -> None:
        self.kind, self._settings, self._hidden = kind, settings, hidden
        self._known: dict[str, Baseline | Outage] = {}
        self._turns: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))

    def __reduce__(self) -> tuple[object, ...]:
        """Another machine has programs and a cache of its own, so it begins anew."""
        return _elsewhere, (self.kind, self._settings, frozenset(map(Path.resolve, self._hidden)))

    @cached_property
    def _backend(self) -> Backend:
        limits = Limits(self._settings.memory_mb, self._settings.max_processes, self._settings.disk_mb)
        return new_backend(self.kind, self._hidden, limits)

    async def get(self, recipe: Recipe) -> Baseline:
        return _Lasting(self, recipe, await self.prepared(recipe))

    async def prepared(self, recipe: Recipe, but: Baseline | None = None) -> Baseline:
        """`but` is one that has been pruned."""
        async with self._turns[recipe.digest]:
            if (known := self._known.get(recipe.digest)) is None or known is but:
                try:
                    known = await self._prepare(recipe)
                except Outage as outage:
                    known = outage
                self._known[recipe.digest] = known
        if isinstance(known, Outage):
            raise known.with_traceback(None)
        return known

    async def _prepare(self, recipe: Recipe) -> Baseline:
        for _ in range(_MOST_PRUNINGS):
            with suppress(Pruned):
                return await self._backend.prepare(recipe)
        return await self._backend.prepare(recipe)

    def forget(self, recipe: Recipe) -> None:
        self._known.pop(recipe.digest, None)

    async def has(self, recipe: Recipe) -> bool:
        """Whether this machine has the recipe's image, or without one the result of its setup. Fetches nothing."""
        return await self._backend.has(recipe)


@dataclass
class _Lasting:
    """A baseline that is made again if `donegate cache prune` takes it away."""

    baselines: Baselines
    recipe: Recipe
    current: Baseline

    @property
    def key(self) -> str:
        return self.current.key

    @asynccontextmanager
    async def open(self, access: Access | None = None, changes: Changes | None = None) -> AsyncIterator[Sandbox]:
        async with AsyncExitStack() as stack:
            for tries_left in reversed(range(1 + _MOST_PRUNINGS)):
                try:
                    sandbox = await stack.enter_async_context(self.current.open(access, changes))
                    break
                except Pruned:
                    if not tries_left:
                        raise
                self.current = await self.baselines.prepared(self.recipe, but=self.current)
            yield sandbox


def _elsewhere(kind: str, settings: SandboxSettings, hidden: frozenset[Path]) -> Baselines:
    """There the built-in suites, with their solutions, may be installed at another path."""
    return Baselines(kind, settings, hidden | {SUITES})
