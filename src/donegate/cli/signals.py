"""Ctrl-C, `kill` and a closed terminal all end a command in one way: by one KeyboardInterrupt, however many come."""

import os
import signal
import sys
import time

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_TO_CLEAN_UP = 10
INTERRUPTED = 130


class Signals:
    def __init__(self) -> None:
        self.first_at: float | None = None
        self._earlier = {number: signal.getsignal(number) for number in _SIGNALS}
        self._earlier_hook = sys.unraisablehook

    def listen(self) -> None:
        sys.unraisablehook = self._hear_again
        for number in _SIGNALS:
            if not (number == signal.SIGHUP and self._earlier[number] == signal.SIG_IGN):  # as under `nohup`
                signal.signal(number, self._hear)

    def restore(self) -> None:
        sys.unraisablehook = self._earlier_hook
        for number, handler in self._earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def ignore(self) -> None:
        """For the process's last moments, in which it removes what it has kept."""
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def _hear(self, *_: object) -> None:
        if self.first_at is None:
            self.first_at = time.monotonic()
            raise KeyboardInterrupt
        if time.monotonic() > self.first_at + _SECONDS_TO_CLEAN_UP:
            os._exit(INTERRUPTED)  # as after `kill -9`, the next run sweeps up

    def _hear_again(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that comes up in a finalizer, and imports run many of those."""
        if lost.exc_type is not KeyboardInterrupt:
            self._earlier_hook(lost)
            return
        self.first_at = None
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        signal.setitimer(signal.ITIMER_REAL, 0.01)
