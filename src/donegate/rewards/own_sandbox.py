"""Grade a patch in donegate's sandboxes, as one trial of `donegate grade`."""

import asyncio
import os
import threading
from dataclasses import replace
from functools import cache
from typing import Any

import anyio

from donegate.errors import InputError
from donegate.rewards.rows import place_of
from donegate.runs.baselines import Baselines
from donegate.runs.patches import assign_patches
from donegate.runs.settings import Settings
from donegate.sandboxes.scratch import scratch_folder
from donegate.tasks import rows
from donegate.verdict import Verdict


async def grade(row: dict[str, Any], patch: str, **options: Any) -> Verdict:
    return await _worker(os.getpid()).grade(row, patch, Settings(**options))


@cache
def _worker(process: int) -> "_Worker":
    """One for each process, since a fork has none of its parent's threads."""
    return _Worker()


class _Worker:
    """Trials run in an event loop of their own.

    In the caller's, asyncio's cancellation would go through anyio's shields and leave a sandbox half started.
    """

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._baselines: dict[tuple[str, Settings], Baselines] = {}
        forever = self._loop.create_task(asyncio.Event().wait())
        threading.Thread(target=self._loop.run_until_complete, args=[forever], name="donegate", daemon=True).start()

    async def grade(self, row: dict[str, Any], patch: str, settings: Settings) -> Verdict:
        scope = anyio.CancelScope()

        async def in_scope() -> Verdict:
            with scope:
                return await self._run(row, patch, settings)
            return Verdict(None, "The grading was cancelled.")

        running = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(in_scope(), self._loop))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            self._loop.call_soon_threadsafe(scope.cancel)
            await asyncio.wait([running])  # until its sandbox is gone
            raise

    async def _run(self, row: dict[str, Any], patch: str, settings: Settings) -> Verdict:
        async with scratch_folder() as folder:
            task = rows.load(row, place_of(row), folder, settings.check_timeout)
            try:
                [assignment] = assign_patches([(task, patch)], "policy", settings, folder)
            except InputError as error:  # no sandbox fits, in the words of the command line
                message = str(error).removeprefix(f"{folder}: ").replace("--sandbox local", 'sandbox="local"')
                raise InputError(message.replace("--sandbox", "sandbox")) from None
            # Keeping them spares each grading the search for its image or setup.
            baselines = self._baselines.setdefault(key := (assignment.place, settings), assignment.baselines)
            result = None
            try:
                result, _ = await replace(assignment, baselines=baselines).grade(1, folder)
            finally:
                if result is None or result.score is None:  # they would remember a failed setup, or a lost image
                    self._baselines.pop(key, None)
        if result.error:
            return Verdict(None, result.error.message)
        return Verdict(result.score, result.reason, tuple(result.findings))
