"""The client for the server inside a guest of Windows Agent Arena (WAA) or OSWorld."""

import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import anyio
import httpx2

from donegate.desktops import keystrokes
from donegate.desktops.protocol import Action, Observation
from donegate.errors import DesktopError, ImpossibleAction, InputError
from donegate.network import client_options, without_password
from donegate.sandboxes.protocol import Completed
from donegate.text import printable, shorten

USUAL_PORTS = {"server_port": 5000, "chromium_port": 9222, "vlc_port": 8080}
"""On which a guest listens, under OSWorld's names for them."""
_T = TypeVar("_T")
_PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
# In seconds. A guest gives a command 120, and a step of the set-up may be a download.
_CONNECT, _PROBE, _REPLY, _SET_UP = 10, 30, 180, 600


class Guest:
    """Each request has a connection of its own, so there is nothing to close and a restart leaves nothing stale."""

    def __init__(self, url: str, settle: float = 0.5) -> None:
        """`settle` is the seconds that the screen gets to show what an action did."""
        address = _parse(url)
        self.url = url.partition("?")[0].rstrip("/")
        self.host = f"[{address.host}]" if ":" in address.host else address.host
        self.ports = _ports(address)
        self._name = without_password(self.url)
        self._options = client_options(address.host)
        self._settle = settle
        self._is_waa: bool | None = None

    async def reset(self) -> None:
        """One health probe. Neither server can restore its guest."""
        with anyio.move_on_after(_PROBE):
            self._is_waa = await self._detect()
            await self._screenshot()
            if "alive" not in (await self.run("echo alive", shell=True)).output:
                raise self._error("does not run commands")
            return
        raise self._error(f"did not answer within {_PROBE} seconds")

    async def observe(self) -> Observation:
        screenshot, viewport = await self._screenshot()
        tree = None
        with suppress(DesktopError):  # OSWorld's fails without LibreOffice, for one
            tree = self._field(await self._ask("GET", "/accessibility"), "AT", str)
        return Observation(screenshot, viewport, tree or None)

    async def act(self, action: Action) -> None:
        if self._is_waa is None:
            self._is_waa = await self._detect()
        for code in keystrokes.programs(action):
            if self._is_waa:
                await self._ask("POST", "/execute_windows", json={"command": code})
                continue
            reply = await self._ask("POST", "/execute", json={"command": ["python", "-c", code], "shell": False})
            if self._field(reply, "returncode", int):  # its status is "success" all the same
                last_line = self._field(reply, "error", str).strip().rpartition("\n")[2]
                raise self._error(f"failed at the action {action.type}: {last_line}")
        await anyio.sleep(action.seconds if action.type == "wait" else self._settle)

    async def run(self, command: str | Sequence[str], *, shell: bool = False) -> Completed:
        body = {"command": command if isinstance(command, str) else list(command), "shell": shell}
        reply = await self._ask("POST", "/execute", json=body)
        return Completed(self._field(reply, "returncode", int), self._field(reply, "output", str))

    async def read(self, path: str) -> bytes:
        reply = await self._request("POST", "/file", data={"file_path": path})
        # A missing file fails the agent, so a 404 from a proxy or from another server must not pass for one.
        if reply.status_code == 404 and "error" in _json(reply):
            raise FileNotFoundError(path)
        return self._checked(reply).content

    async def write(self, path: str, data: bytes) -> None:
        await self._ask("POST", "/setup/upload", _SET_UP, data={"file_path": path}, files={"file_data": ("file", data)})

    async def setup(self, endpoint: str, parameters: Mapping[str, Any]) -> None:
        await self._ask("POST", f"/setup/{endpoint}", _SET_UP, json=dict(parameters))

    async def post(self, path: str, json: Mapping[str, Any]) -> httpx2.Response:
        """The reply, whatever its status: some of WAA's checks say no with a 400."""
        return await self._request("POST", path, json=dict(json))

    async def _detect(self) -> bool:
        """Only WAA's server has /probe."""
        reply = await self._request("GET", "/probe")
        return reply.status_code != 404 and self._checked(reply).is_success

    async def _screenshot(self) -> tuple[bytes, tuple[int, int]]:
        png = (await self._ask("GET", "/screenshot")).content
        if not png.startswith(_PNG) or len(png) < len(_PNG) + 8:
            raise self._error("sent a screenshot that is not a PNG")
        width, height = struct.unpack_from(">II", png, len(_PNG))
        return png, (width, height)

    async def _ask(self, method: str, path: str, seconds: float = _REPLY, **body: Any) -> httpx2.Response:
        return self._checked(await self._request(method, path, seconds, **body))

    async def _request(self, method: str, path: str, seconds: float = _REPLY, **body: Any) -> httpx2.Response:
        url = f"{self.url}/{path.lstrip('/')}" if path else self.url
        timeout = httpx2.Timeout(seconds, connect=_CONNECT)
        try:
            async with httpx2.AsyncClient(timeout=timeout, **self._options) as client:
                return await client.request(method, url, **body)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise self._error(f"could not be reached for {path}: {str(error) or type(error).__name__}") from None

    def _checked(self, reply: httpx2.Response) -> httpx2.Response:
        if not reply.is_success:
            problem = _json(reply).get("message") or reply.text
            raise self._error(f"answered {reply.url.path} with HTTP {reply.status_code}: {problem}")
        return reply

    def _field(self, reply: httpx2.Response, name: str, kind: type[_T]) -> _T:
        if not isinstance(value := _json(reply).get(name), kind):
            raise self._error(f"answered {reply.url.path} without `{name}`: {reply.text}")
        return value

    def _error(self, problem: str) -> DesktopError:
        kind = ImpossibleAction if "there is no key named" in problem else DesktopError
        return kind(" ".join(printable(f"the server at {self._name} {shorten(problem, 500)}").split()))


def _parse(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        address = httpx2.URL(url)
        is_plain = not any(character == "#" or character.isspace() for character in url)
        if is_plain and address.scheme in ("http", "https") and address.host and 0 <= (address.port or 0) < 2**16:
            return address
    raise InputError(f"--server {without_password(url)!r} is not the URL of a server, such as http://localhost:5000")


def _ports(address: httpx2.URL) -> dict[str, int]:
    """Where the guest's server, browser and VLC are reached. If the first is mapped, the others must be named."""
    port = address.port or (443 if address.scheme == "https" else 80)
    ports = dict(USUAL_PORTS) if port == USUAL_PORTS["server_port"] else {"server_port": port}
    for name, value in address.params.multi_items():
        if name not in ("chromium_port", "vlc_port") or not (value.isdecimal() and 0 < int(value) < 2**16):
            shown = without_password(str(address))
            raise InputError(f"--server {shown!r}: only chromium_port=PORT and vlc_port=PORT may follow the ?")
        ports[name] = int(value)
    return ports


def _json(reply: httpx2.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(body := reply.json(), dict):
            return body
    return {}
