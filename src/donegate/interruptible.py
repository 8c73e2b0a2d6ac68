"""Run an event loop so that Ctrl-C cancels its work, and nothing can cut the cleaning up short."""

import asyncio
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import anyio

T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_TO_NOTICE = 2


def run(work: Callable[[], Awaitable[T]]) -> T:
    """What a signal's handler raises is put off until the end. Of several tasks' errors the first is raised."""
    interruption = _Interruption()
    try:
        with interruption.listening():
            results = anyio.run(interruption.run, work)
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise interruption.error or error from None
    if interruption.error:
        raise interruption.error
    return results[0]


class _Interruption:
    def __init__(self) -> None:
        self.error: BaseException | None = None
        self._unnoticed_since: float | None = None
        self._cancel: Callable[[], object] = lambda: None

    async def run(self, work: Callable[[], Awaitable[T]]) -> list[T]:
        """No result if it was cancelled."""

        def cancel() -> None:
            self._unnoticed_since = None
            scope.cancel()

        with anyio.CancelScope() as scope:
            self._cancel = partial(asyncio.get_running_loop().call_soon_threadsafe, cancel)
            if not self.error:
                return [await work()]
        return []

    @contextmanager
    def listening(self) -> Iterator[None]:
        with ExitStack() as undo:
            for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
                if callable(handler := signal.getsignal(number)):
                    undo.callback(signal.signal, number, handler)
                    signal.signal(number, partial(self._hear, handler))
            yield

    def _hear(self, handler: Callable[..., object], *arguments: Any) -> None:
        try:
            handler(*arguments)
        except BaseException as error:
            if not self.error:
                self.error, self._unnoticed_since = error, time.monotonic()
                with suppress(RuntimeError):  # the loop has ended meanwhile
                    self._cancel()
        if self.error and self._unnoticed_since and time.monotonic() > self._unnoticed_since + _SECONDS_TO_NOTICE:
            self._unnoticed_since = None
            raise self.error  # A user's agent blocks the loop, and only this can reach it.
