"""Join a Ray cluster for the length of a run."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ray

from donegate.errors import InputError

# The head speaks gRPC, whose first answer is a frame of settings. Ray's usual port is also Redis's.
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_SETTINGS_FRAME = b"\x04"
_OBJECT_STORE_BYTES = 200 * 1024**2  # only logs pass through it; Ray would take 30% of the memory


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    if ray.is_initialized():  # a trainer's own connection, which stays open
        if address:
            raise InputError(f"--ray-address {address}: this process is connected to Ray already; leave it out")
        yield
        return
    place, address = _whereabouts(address)
    if address not in ("auto", "local"):
        _knock(address, place)
    try:
        with _keeping_sigterm():
            ray.init(
                address,
                object_store_memory=_OBJECT_STORE_BYTES if address == "local" else None,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        ray.shutdown()
        hint = ". Run donegate on one of its nodes." if "No node info" in str(error.__cause__) else ""
        raise InputError(f"{place}: cannot join the cluster: {error}{hint}") from None
    try:
        yield
    finally:
        ray.shutdown()


async def list_nodes() -> list[dict[str, Any]]:
    """With the head gone this never returns, so it takes a thread that can't hold up the process's exit."""
    answer: Future[list[dict[str, Any]]] = Future()
    answer.set_running_or_notify_cancel()

    def ask() -> None:
        try:
            answer.set_result(ray.nodes())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return await asyncio.wrap_future(answer)


def _whereabouts(address: str | None) -> tuple[str, str]:
    """Who named the cluster, and its address. The order is that of `ray.init`."""
    place = f"--ray-address {address}" if address else "--executor ray"
    if address in (None, "auto") and (variable := os.environ.get("RAY_ADDRESS")):
        place, address = f"RAY_ADDRESS={variable}", variable
    if address in (None, "auto"):
        note = Path(os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp", "ray/ray_current_cluster")
        with suppress(OSError):  # `ray start` leaves this, and it outlives a cluster that crashed
            address = note.read_text().strip()
            place = f"{note} names {address}"
    return place, "local" if address is None else address


def _knock(address: str, place: str) -> None:
    """Ray would go on trying a wrong address for a quarter of an hour."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"{place}: expected the head node's HOST:PORT, auto or local")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as head:
            if os.environ.get("RAY_USE_TLS", "").lower() not in ("1", "true"):
                head.sendall(_HTTP2_GREETING)
                if head.recv(4)[3:] != _SETTINGS_FRAME:
                    raise OSError("another kind of server has that port")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{place}: no cluster answers there: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Ray's handler exits at once, with no time to end the trials."""
    ours = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if ours is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, ours)
