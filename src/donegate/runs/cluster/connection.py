"""Join a Ray cluster for the length of a run."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import ray

from donegate.errors import InputError


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    if ray.is_initialized():  # a trainer's own connection, which stays open
        if address:
            raise InputError(f"--ray-address {address}: this process is connected to Ray already; leave it out")
        yield
        return
    place = f"--ray-address {address}" if address else "--executor ray"
    if (named := address or os.environ.get("RAY_ADDRESS")) and named not in ("auto", "local"):
        _knock(named, place if address else f"RAY_ADDRESS={named}")
    try:
        with _keeping_sigterm():
            ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ImportError, ray.exceptions.RayError) as error:
        ray.shutdown()
        raise InputError(f"{place}: cannot join the cluster: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _knock(address: str, place: str) -> None:
    """Ray would go on trying a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError:
        raise InputError(f"{place}: expected the head node's HOST:PORT, or auto") from None
    except OSError as error:
        raise InputError(f"{place}: no cluster answers there: {error.strerror or error}") from None


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Ray's handler exits at once, with no time to end the trials."""
    ours = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if ours is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, ours)
