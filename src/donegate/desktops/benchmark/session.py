"""Calls into the benchmark's code, and when to believe what comes back."""

import pickle
import re
import socket
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import anyio.to_thread

from donegate.desktops.benchmark.process import Benchmark
from donegate.desktops.exit_codes import no_answer
from donegate.desktops.guest import USUAL_PORTS, Guest
from donegate.desktops.protocol import Desktop
from donegate.errors import CheckError
from donegate.text import printable, shorten

Message = dict[str, Any]


@dataclass(frozen=True)
class Held:
    """A getter's value that only the benchmark's Python understands, and so stays there."""

    index: int


class Session:
    """Its process starts with the first call, and ends with the block. Whatever breaks in it is a CheckError."""

    def __init__(self, benchmark: Benchmark, desktop: Desktop, files: Path, client_password: str) -> None:
        self._benchmark, self._guest = benchmark, desktop if isinstance(desktop, Guest) else None
        self._scene: Message | None = {
            "url": self._guest.url if self._guest else "",
            "host": self._guest.host if self._guest else "",
            "ports": self._guest.ports if self._guest else {},
            "usual_ports": USUAL_PORTS,
            "cache_dir": str(files.resolve()),
            "client_password": client_password,
            "log": str(files.resolve().with_name("evaluators.log")),
        }

    def __enter__(self) -> Self:
        self._connection, self._their_connection = socket.socketpair()
        self._leash, self._their_leash = socket.socketpair()
        self._connection.settimeout(min(self._benchmark.timeout, threading.TIMEOUT_MAX))
        return self

    def __exit__(self, *_: object) -> None:
        for end in (self._leash, self._connection, self._their_connection, self._their_leash):
            end.close()

    async def step(self, name: str, parameters: Message) -> None:
        reply = await self._call("step", name, parameters)
        # A page that is slow to finish loading is there all the same.
        _believe([one for one in reply["requests"] if not one.get("error", "").startswith("TimeoutError: Page.goto")])
        _value(reply)

    async def getter(self, name: str, spec: Message) -> object:
        reply = await self._call("getter", name, spec)
        _believe(requests := [one for one in reply["requests"] if not _leads_nowhere(one)])
        for request in requests:
            if why := no_answer(request.get("exit_code")):
                raise CheckError(f"a command of the benchmark's getter {why}")
        is_missing = any(one["url"].endswith("/file") and one["status"] == 404 for one in requests)
        if "error" in reply and ("FileNotFoundError" in reply["kinds"] or is_missing):
            raise FileNotFoundError(reply["error"])
        return Held(reply["held"]) if "held" in reply else _value(reply)

    async def metric(self, name: str, values: list[object], options: Message, has_reference: bool) -> object:
        """With a reference, the second value is a file like the first, as it should be."""
        reply = await self._measure(name, values, options)
        if "error" in reply and not {"ImportError", "MemoryError"} & {*reply["kinds"]}:
            if reply["in_the_work"] or _is_absent(values[0]):
                return 0
            # A metric that copes with the reference has tripped over the agent's file.
            if has_reference and "error" not in await self._measure(name, [values[1]] * 2, options):
                return 0
        # Similarities of pictures go down to -1, and can come out a hair off 1.
        score = _value(reply)
        return max(0, round(score, 9)) if isinstance(score, float) and score > -1 else score

    async def _measure(self, name: str, values: list[object], options: Message) -> Message:
        sent = [{"held": value.index} if isinstance(value, Held) else {"value": value} for value in values]
        reply = await self._call("metric", name, sent, options)
        _believe(reply["requests"])
        return reply

    async def _call(self, kind: str, name: str, *arguments: object) -> Message:
        if kind != "metric" and not self._guest:
            raise CheckError(f"the benchmark's {kind}s need a --server that is a URL")
        call = {"kind": kind, "name": name, "arguments": arguments}
        try:
            return await anyio.to_thread.run_sync(self._exchange, call, abandon_on_cancel=True)
        except TimeoutError:
            raise CheckError(f"the benchmark's {kind} ran out of time; see --check-timeout") from None
        except (EOFError, OSError, pickle.UnpicklingError):
            raise CheckError(f"the process of the benchmark's {kind} died; see evaluators.log") from None

    def _exchange(self, call: Message) -> Message:
        if self._scene:
            with self._their_connection, self._their_leash:
                self._benchmark.fork([self._their_connection.fileno(), self._their_leash.fileno()])
            self._send(self._scene)
            self._scene = None
        self._send(call)
        with self._connection.makefile("rb") as replies:
            return dict(pickle.load(replies))

    def _send(self, message: Message) -> None:
        self._connection.sendall(pickle.dumps(message, protocol=4))


def _value(reply: Message) -> object:
    if "error" in reply:
        raise CheckError(printable(f"the benchmark's code raised {shorten(reply['error'], 500)}"))
    return reply.get("value")


def _is_absent(result: object) -> bool:
    """The getter found nothing, or not all of its files."""
    return result is None or (isinstance(result, list) and None in result)


def _leads_nowhere(request: Message) -> bool:
    """Some getters visit whatever the agent left in the address bar, such as `chrome://settings`."""
    return "Page.goto" in request.get("error", "") and not re.match(r"\w+://[^/\s]*\.\w[^/\s]*(/|$)", request["url"])


def _believe(requests: list[Message]) -> None:
    """Only if each of them was answered."""
    for request in requests:
        status, text = request.get("status", 200), request.get("text", "")
        # The guests say "no" with a 400 and "not there" with a 404. A whole page comes from a server without that path.
        is_answer = status < 400 or (status in (400, 404) and not text.lstrip().startswith("<"))
        if problem := request.get("error") or ("" if is_answer else f"HTTP {status}: {text}"):
            problem = " ".join(shorten(problem, 300).split())
            raise CheckError(printable(f"the benchmark's request to {request['url']} failed: {problem}"))
