"""The program in the benchmark's Python, which may be as old as 3.9 and does not have donegate.

Importing the benchmark takes many seconds, so it is done once, and each session gets a fork. Nothing that a session
does can reach a later one: some metrics run the agent's own code.
"""

from __future__ import annotations

import hashlib
import inspect
import os
import pickle
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Message = dict[str, Any]
_DOWNLOADS = {
    "pydrive.apiattr": ("ApiResourceList", "GetList"),
    "pydrive.files": ("GoogleDriveFile", "_DownloadFromUrl"),
    "easyocr.easyocr": ("Reader", "__init__"),
}
"""Where the evaluators' libraries reach Google Drive, or fetch a model."""


class Code:
    """The package `desktop_env`, which OSWorld and WAA both have."""

    def __init__(self) -> None:
        self.getters = import_module("desktop_env.evaluators.getters")
        self.metrics = import_module("desktop_env.evaluators.metrics")
        self.setup_controller = import_module("desktop_env.controllers.setup").SetupController
        self.controller = import_module("desktop_env.controllers.python").PythonController

    def catalogue(self) -> Message:
        def names(owner: object, prefix: str, suffix: str = "") -> list[str]:
            functions = (name for name, _ in inspect.getmembers(owner, callable))
            fitting = (name for name in functions if name.startswith(prefix) and name.endswith(suffix))
            return [name.removeprefix(prefix).removesuffix(suffix) for name in fitting]

        sources = sorted(Path(inspect.getfile(self.metrics)).parents[1].glob("*/*.py"))
        return {
            "step": names(self.setup_controller, "_", "_setup"),
            "getter": names(self.getters, "get_"),
            "metric": names(self.metrics, ""),
            "digest": hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest(),
        }


class Env:
    """What getters use of a `DesktopEnv`. The real one would start a virtual machine."""

    def __init__(self, code: Code, scene: Message) -> None:
        self.vm_ip, self.cache_dir = scene["host"], scene["cache_dir"]
        self.client_password, self.current_use_proxy = scene["client_password"], False
        vars(self).update(scene["usual_ports"], **scene["ports"])
        self.controller, self.setup_controller = self._made(code.controller), self._made(code.setup_controller)
        self.controller.retry_interval = 0.5  # or OSWorld would wait 15 s for each file that is not there

    def _made(self, controller: Callable[..., Any]) -> Any:
        wanted = inspect.signature(controller).parameters
        return controller(**{name: value for name, value in vars(self).items() if name in wanted})

    def __getattr__(self, name: str) -> Any:
        """Such as `vm_platform`, which the guest is asked for."""
        if not name.startswith("vm_"):
            raise AttributeError(f"donegate's stand-in for a DesktopEnv has no {name}")
        return getattr(self.controller, f"get_{name}")()


class Traffic:
    """Routes the code's requests to the guest, and keeps their outcomes.

    The benchmarks log a request that failed and go on, so an outage would look like a file that the agent did not make.
    """

    def __init__(self, scene: Message) -> None:
        self._url, self._host = scene["url"], scene["host"]
        self._ports, self._usual_ports = scene["ports"], scene["usual_ports"]
        self.outcomes: dict[tuple[str, object], Message] = {}
        """Of each request's last try."""
        if requests := sys.modules.get("requests"):
            self._wrap(requests.Session, "request", self._request)
        if playwright := sys.modules.get("playwright.sync_api"):
            self._wrap(playwright.BrowserType, "connect_over_cdp", self._browse)
            self._wrap(playwright.Page, "goto", self._browse)
        for module, (owner, name) in _DOWNLOADS.items():
            if module in sys.modules:
                self._wrap(getattr(sys.modules[module], owner), name, self._download)

    def _wrap(self, owner: type, name: str, wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *arguments, **options: wrapper(original, *arguments, **options))

    def _request(self, send: Callable[..., Any], session: Any, method: str, url: str, **options: Any) -> Any:
        if not self._is_guests(url):  # such as a list of domains, for which the code has a fallback
            return send(session, method, url, **options)
        body = options.get("json") or options.get("data")
        request = url, repr(body) if isinstance(body, (str, dict)) else None
        reply = self._try(request, lambda: send(session, method, self._routed(url), **options))
        outcome = self.outcomes[request]
        outcome["status"] = reply.status_code
        if not reply.ok:
            outcome["text"] = reply.text[:300]
        elif url.endswith("/execute"):
            outcome["exit_code"] = reply.json().get("returncode")
        return reply

    def _browse(self, method: Callable[..., Any], owner: object, url: str, **options: Any) -> Any:
        return self._try((url, None), lambda: method(owner, self._routed(url), **options))

    def _download(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        return self._try((method.__module__, object()), lambda: method(*arguments, **options))

    def _try(self, request: tuple[str, object], send: Callable[[], Any]) -> Any:
        self.outcomes[request] = {"url": request[0]}
        try:
            return send()
        except Exception as error:
            self.outcomes[request]["error"] = described(error)
            raise

    def _is_guests(self, url: str) -> bool:
        return bool(urlsplit(url).hostname == self._host.strip("[]"))

    def _routed(self, url: str) -> str:
        """WAA's code has the usual ports written into it, and neither benchmark knows of https or a path."""
        parts = urlsplit(url)
        for name, usual in self._usual_ports.items():
            if self._is_guests(url) and parts.port in (usual, self._ports.get(name, usual)):
                if name not in self._ports:  # The usual one may lead to another guest, or to the user's own browser.
                    raise ConnectionError(f"the guest's ports are mapped, so add ?{name}=PORT to --server")
                start = self._url if name == "server_port" else f"http://{self._host}:{self._ports[name]}"
                return start + url.removeprefix(f"{parts.scheme}://{parts.netloc}")
        return url


class Session:
    """One set-up, or one evaluation."""

    def __init__(self, code: Code, scene: Message) -> None:
        self._code, self._held = code, list[object]()
        log = os.open(scene["log"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        os.dup2(log, 1)
        os.dup2(log, 2)
        self._scene, self._traffic = scene, Traffic(scene)

    def answer(self, call: Message) -> Message:
        self._traffic.outcomes.clear()
        try:
            reply = getattr(self, call["kind"])(call["name"], *call["arguments"])
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
            reply = {
                "error": described(error),
                "kinds": [kind.__name__ for kind in type(error).__mro__],
                "in_the_work": any(file.is_relative_to(self._scene["cache_dir"]) for file in files),
            }
        return {**reply, "requests": list(self._traffic.outcomes.values())}

    def step(self, name: str, parameters: Message) -> Message:
        getattr(Env(self._code, self._scene).setup_controller, f"_{name}_setup")(**parameters)
        return {}

    def getter(self, name: str, spec: Message) -> Message:
        value = getattr(self._code.getters, f"get_{name}")(Env(self._code, self._scene), spec)
        self._held.append(value)
        return {"value": value} if is_plain(value) else {"held": len(self._held) - 1}

    def metric(self, name: str, values: list[Message], options: Message) -> Message:
        arguments = [self._held[one["held"]] if "held" in one else one["value"] for one in values]
        score = getattr(self._code.metrics, name)(*arguments, **options)
        return {"value": float(score) if hasattr(score, "__float__") else repr(score)[:100]}  # Many are NumPy's.


def is_plain(value: Any) -> bool:
    """Any Python can unpickle it."""
    if type(value) in (dict, list, tuple, set):
        return all(map(is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str, bytes)


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def converse(code: Code, connection: socket.socket) -> None:
    with connection.makefile("rb") as calls:
        session = Session(code, pickle.load(calls))
        while True:
            connection.sendall(pickle.dumps(session.answer(pickle.load(calls)), protocol=4))


def keep(code: Code, connection: int, leash: int) -> None:
    """Run a session until donegate lets go of the leash, or dies. Then end it, with all that it has started."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if os.fork() == 0:
        with suppress(EOFError, ConnectionError):
            converse(code, socket.socket(fileno=connection))
        return
    os.close(connection)
    os.read(leash, 1)
    os.killpg(0, signal.SIGKILL)


def serve(control: socket.socket) -> None:
    control.set_inheritable(False)
    # The working folder in place of this file's, since the benchmarks are run from a clone.
    sys.path[:] = [os.getcwd(), *(path for path in sys.path if Path(path) != Path(__file__).resolve().parent)]
    code = Code()
    control.sendall(pickle.dumps(code.catalogue(), protocol=4))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(control, 1, 2)[1]:
        if os.fork() == 0:
            try:
                control.close()
                keep(code, *descriptors)
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
