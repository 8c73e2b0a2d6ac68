"""Starts the worker, and knows what its benchmark has."""

import os
import pickle
import socket
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from donegate.errors import CheckError, InputError
from donegate.text import printable

_WORKER = Path(__file__).with_name("worker.py")
_SECONDS_TO_IMPORT = 600


class Need(NamedTuple):
    """Something that a task names."""

    kind: Literal["step", "getter", "metric"]
    name: str
    words: str
    """For a user, if nothing provides it."""


class Benchmark:
    def __init__(self, python: str, timeout: float = 300) -> None:
        """`timeout` is the seconds for one step, getter or metric."""
        self._python, self.timeout, self._lock = python, timeout, threading.Lock()

    def __enter__(self) -> Self:
        try:
            self._catalogue = self._start()
        except CheckError as error:
            hint = "Name the Python that has the package desktop-env, or run donegate in the folder of a desktop_env/."
            raise InputError(f"{error}\n{hint}") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    @property
    def digest(self) -> str:
        """Of the source of its getters and metrics."""
        return str(self._catalogue["digest"])

    def has(self, need: Need) -> bool:
        return need.name in self._catalogue[need.kind]

    def fork(self, descriptors: Sequence[int]) -> None:
        """Have a process of its own serve a session's connection and leash. This blocks."""
        with self._lock:
            if self._process.poll() is not None:
                self._stop()
                self._start()
            socket.send_fds(self._control, [b"!"], descriptors)

    def _start(self) -> dict[str, Any]:
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_SECONDS_TO_IMPORT)
        # A proxy named in the environment could not reach this machine's loopback.
        direct = ",".join(filter(None, (os.getenv("no_proxy") or os.getenv("NO_PROXY"), "localhost,127.0.0.1,::1")))
        with tempfile.TemporaryFile() as log:
            try:
                with theirs:
                    self._process = subprocess.Popen(
                        [os.path.expanduser(self._python), "-u", _WORKER, str(theirs.fileno())],
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                        env=os.environ | {"no_proxy": direct},
                        pass_fds=[theirs.fileno()],
                        start_new_session=True,
                    )
            except OSError as error:
                self._control.close()
                raise CheckError(f"--evaluators {self._python}: it can't be started: {error.strerror}") from None
            try:
                with self._control.makefile("rb") as greeting:
                    return dict(pickle.load(greeting))
            except (EOFError, OSError) as error:
                self._stop()
                log.seek(0)
                *_, last_line = ["", *log.read().decode(errors="replace").strip().splitlines()]
                why = "it ran out of time" if isinstance(error, TimeoutError) else last_line or "it ended at once"
                raise CheckError(printable(f"--evaluators {self._python}: desktop_env did not load: {why}")) from None
            except BaseException:
                self._stop()
                raise

    def _stop(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()
