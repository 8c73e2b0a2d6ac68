"""A time-out that does not count the time in which the event loop was held up by other work."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import anyio


@contextmanager
def patiently(seconds: float | None) -> Iterator[None]:
    """Like `anyio.move_on_after`. While nobody listens, a command can't be heard to end, and stalls on a full pipe."""
    if seconds is None:
        yield
        return
    loop, step = asyncio.get_running_loop(), min(1, seconds / 20)
    timer: asyncio.TimerHandle

    def count_down(left: float) -> None:
        nonlocal timer
        if left > 0:
            timer = loop.call_later(min(step, left), count_down, left - step)
        else:
            scope.cancel()

    with anyio.CancelScope() as scope:
        timer = loop.call_later(step, count_down, seconds - step)
        try:
            yield
        finally:
            timer.cancel()
