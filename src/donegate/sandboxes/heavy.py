"""Keep work that grows with a trial's size from holding up the other trials."""

from collections.abc import Callable
from typing import TypeVar

import anyio

from donegate.work.changes import Changes

T = TypeVar("T")

_FEW_PATHS = 64
_FEW_BYTES = 64 * 1024


async def off_the_loop(work: Callable[[], T], *about: Changes | None) -> T:
    """Do it in a thread, unless the changes are so small that handing it over would take longer."""
    return work() if all(map(_is_small, filter(None, about))) else await anyio.to_thread.run_sync(work)


def _is_small(changes: Changes) -> bool:
    if changes.installed or len(changes.paths) + len(changes.edited_dependencies) > _FEW_PATHS:
        return False
    files = (file for change in changes.paths.values() for file in (change.before, change.after) if file)
    return sum(len(file.data) for file in files) <= _FEW_BYTES
