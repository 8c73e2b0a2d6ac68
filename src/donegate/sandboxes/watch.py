"""One thread that keeps looking at all sandboxes, since processes in the background run between commands too."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_REST = 30
"""All looks together should take no more than one part in so many of the time."""
_MOST_PAUSES = 4
"""But a quick look is not put off for longer than this."""


class Watch:
    def __init__(self, pause: float) -> None:
        self._pause = pause
        self._begin()
        os.register_at_fork(after_in_child=self._begin)  # the sandboxes so far are the parent's

    def _begin(self) -> None:
        self._lock = threading.Lock()
        self._due: dict[Callable[[], None], float] = {}
        self._is_running = False

    @contextmanager
    def including(self, look: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._due[look] = time.monotonic() + self._pause / 2
            if not self._is_running:
                threading.Thread(target=self._run, name="donegate-watch", daemon=True).start()
                self._is_running = True
        try:
            yield
        finally:
            with self._lock:
                del self._due[look]

    def _run(self) -> None:
        while True:
            time.sleep(self._pause)
            with self._lock:
                self._is_running, now = bool(self._due), time.monotonic()
                if not self._due:
                    return
                due = [look for look, moment in self._due.items() if moment <= now]
            for look in due:
                self._look(look)

    def _look(self, look: Callable[[], None]) -> None:
        began = time.monotonic()
        try:
            with suppress(OSError):
                if look in self._due:
                    look()
        except Exception:  # the other sandboxes must stay watched
            logging.getLogger(__name__).exception("a sandbox could not be held to its limits")
        took = time.monotonic() - began
        with self._lock:
            if look in self._due:
                fair_pause = min(_REST * len(self._due) * took, _MOST_PAUSES * self._pause)
                self._due[look] = began + max(fair_pause, 10 * took)
