"""Desktop task files, a desktop in memory to try them on, and a web server on loopback."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from donegate.desktops import Observation
from donegate.errors import DesktopError
from donegate.sandboxes.protocol import Completed
from donegate.tasks.desktop import load_desktop_tasks
from tests.support import require


class BareDesktop:
    """Runs nothing: commands are answered from `replies` in turn, and the last one stays."""

    def __init__(self, files=(), replies=("",)):
        self.files, self.replies, self.calls, self.down = dict(files), list(replies), [], False

    def _call(self, *call):
        if self.down:
            raise DesktopError("no answer")
        self.calls.append(call)

    async def observe(self):
        self._call("observe")
        return Observation(b"", (1280, 721))

    async def run(self, command, *, shell=False):
        self._call("run", command, shell)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return Completed(0, reply) if isinstance(reply, str) else reply

    async def read(self, path):
        self._call("read", path)
        if path not in self.files:
            raise FileNotFoundError(path)
        return self.files[path]


class MemoryDesktop(BareDesktop):
    status = 200

    async def write(self, path, data):
        self._call("write", path)
        self.files[path] = data

    async def post(self, path, json):
        self._call(path, json)
        return httpx2.Response(self.status)

    async def setup(self, endpoint, parameters):
        if (await self.post(f"/setup/{endpoint}", parameters)).status_code != 200:
            raise DesktopError(f"HTTP {self.status}")


def step(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def rule(**rules):
    return {"type": "rule", "rules": rules}


FILE = {"type": "vm_file", "path": "/made", "dest": "made"}
OUTPUT = {"type": "vm_command_line", "command": "look"}


def task_text(config=(), id="one", **evaluator):
    evaluator = {"func": "exact_match", "result": OUTPUT, "expected": rule(expected="yes"), **evaluator}
    return json.dumps({"id": id, "instruction": "Do it.", "config": config, "evaluator": evaluator})


def load(folder, config=(), evaluate_url=None, benchmark=None, **evaluator):
    """The task, or what it lacks."""
    (folder / "task.json").write_text(task_text(config, **evaluator))
    tasks, left_out = load_desktop_tasks([str(folder / "task.json")], evaluate_url=evaluate_url, benchmark=benchmark)
    return tasks[0] if tasks else left_out["one"].removeprefix(f"{folder}/task.json: not supported: ")


def osworld_python():
    """The Python of `.ci/osworld`, which has OSWorld's own package."""
    require(python := os.environ.get("DONEGATE_TEST_OSWORLD_PYTHON"), "DONEGATE_TEST_OSWORLD_PYTHON is not set")
    return python


@contextmanager
def web_server(*replies):
    """Gives its address and its requests. Each reply is (status, body), or None for silence; the last one stays."""
    requests, ended = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.rfile.read(int(self.headers["Content-Length"] or 0))))
            if not (reply := replies[min(len(requests), len(replies)) - 1]):
                ended.wait()
                return
            self.send_response(reply[0])
            self.send_header("Location", "/moved")
            self.send_header("Content-Length", str(len(reply[1])))
            self.end_headers()
            self.wfile.write(reply[1])

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            ended.set()
            server.shutdown()
