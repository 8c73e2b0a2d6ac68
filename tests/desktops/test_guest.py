import gc
import io
import json
import socket
import struct
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import psutil
import pytest

from donegate.agents.desktop.steps import DesktopEnvironment, StepConversation
from donegate.desktops import guest as client
from donegate.desktops.guest import Guest
from donegate.desktops.protocol import Action
from donegate.errors import DesktopError, InputError
from donegate.trajectory.model import Step, Trajectory
from tests.support import shared
from tests.support.guest import Machine, flask, serving
from tests.support.processes import eventually

pytestmark = pytest.mark.anyio

CODE = "'); open('ran', 'w'); ('\"); open('ran', 'w'); (\"''' $(touch ran) `touch ran` {0} %s"


@pytest.fixture(scope="module")
def running_machine(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("home")) as machine:
        yield machine


@pytest.fixture
def home(running_machine):
    return running_machine.home


@pytest.fixture
async def guest(running_machine):
    guest = Guest(running_machine.url, settle=0)
    await guest.post("/test/restore", {})
    return guest


def test_the_test_guest_replies_as_the_real_server_did(tmp_path):
    records = json.loads(shared("corpus/desktop/osworld-server-replies.json").read_text())
    with Machine(tmp_path) as machine, httpx2.Client(base_url=machine.url, trust_env=False, timeout=60) as http:
        (tmp_path / ".Xauthority").write_bytes(b"")  # as on the machine of the recording, where Xlib warns of it
        for record in records:
            path, body = record["path"], record["body"]
            files = {"file_data": b"{}"} if path == "/setup/upload" else None
            reply = http.request(record["method"], path, json=record["json"], data=record["form"], files=files)
            assert (reply.status_code, reply.headers["Content-Type"]) == (record["status"], record["content_type"])
            if path == "/screenshot":
                assert reply.content.startswith(b"\x89PNG")
            else:  # the recording cut long bodies short
                assert (reply.text[: len(body)] if len(body) >= 170 else reply.text) == body, path


async def test_it_probes_and_observes(guest):
    await guest.reset()
    empty = await guest.observe()
    await guest.setup("launch", {"command": ["code"]})
    seen = await guest.observe()
    assert seen.viewport == (1280, 720)
    assert seen.screenshot != empty.screenshot
    assert "Visual Studio Code" in seen.accessibility_tree
    assert "Visual Studio Code" not in empty.accessibility_tree


async def test_every_action_reaches_the_window(guest, home):
    await guest.setup("launch", {"command": ["xev"]})
    steps = [
        ({"type": "click", "x": 0, "y": 0}, ["press 1 at 0,0", "release at 0,0"]),  # pyautogui's emergency stop
        ({"type": "right_click", "x": 30, "y": 40}, ["press 3 at 30,40"]),
        (
            {"type": "double_click", "x": 50, "y": 60},
            ["press 1 at 50,60", "release at 50,60", "double at 50,60", "release at 50,60"],
        ),
        ({"type": "drag", "x": 9, "y": 8, "end_x": 300, "end_y": 200}, ["press 1 at 9,8", "release at 300,200"]),
        ({"type": "scroll", "scroll_amount": 2}, ["press 5 at 300,200"] * 2),
        ({"type": "scroll", "scroll_direction": "up", "scroll_amount": 1, "x": 7, "y": 6}, ["press 4 at 7,6"]),
        # Tk gives the wheel's left and right as up and down with Shift.
        ({"type": "scroll", "scroll_direction": "left", "scroll_amount": 1}, ["shift press 4 at 7,6"]),
        ({"type": "scroll", "scroll_direction": "right", "scroll_amount": 1}, ["shift press 5 at 7,6"]),
        (
            {"type": "click", "x": 70, "y": 80, "modifiers": ["ctrl"]},
            ["key Control_L", "ctrl press 1 at 70,80", "ctrl release at 70,80"],
        ),
        ({"type": "key", "key": "Control+S"}, ["key Control_L", "ctrl key s"]),
        ({"type": "key", "key": "ArrowDown", "modifiers": ["shift"]}, ["key Shift_L", "shift key Down"]),
        ({"type": "wait", "seconds": 0}, []),
        ({"type": "key", "key": "'"}, ["key apostrophe"]),
        ({"type": "key", "key": "enter"}, ["key Return"]),
    ]
    for action, _ in steps:
        await guest.act(Action(**action))
    eventually(lambda: "Return" in (home / "events").read_text())
    assert (home / "events").read_text().splitlines() == [event for _, events in steps for event in events]


@pytest.mark.parametrize(
    "text",
    [
        "".join(map(chr, range(32, 127))),
        f"C:\\new\\table\\\n\tif a < b:\r\n{CODE}\\",
        "съешь же ещё этих мягких французских булок да выпей чаю",
        "Été à Köln, naïve señor: 5 € — 日本語 🙂",
    ],
    ids=["ascii", "code", "more letters than spare keys", "accents"],
)
async def test_text_arrives_as_typed(guest, home, text):
    await guest.setup("launch", {"command": ["mousepad", "/home/user/note"]})
    await guest.act(Action(type="type", text=text))
    assert not (home / "note").exists()
    await guest.act(Action(type="key", key="ctrl+s"))
    eventually((home / "note").exists)
    assert (await guest.read("~/note")).decode() == text.replace("\r\n", "\n")
    assert not (home / "ran").exists()


@pytest.mark.parametrize("key", ["ctrl+nonsense", CODE])
async def test_an_unknown_key_is_an_error_and_nothing_is_pressed_or_run(guest, home, key):
    await guest.setup("launch", {"command": ["xev"]})
    with pytest.raises(DesktopError, match="there is no key named"):
        await guest.act(Action(type="key", key=key))
    await guest.act(Action(type="key", key="a"))
    eventually(lambda: "key a" in (home / "events").read_text())
    assert (home / "events").read_text() == "key a\n"
    assert not (home / "ran").exists()


async def test_a_command_gives_its_exit_code_and_standard_output(guest):
    done = await guest.run("echo out; echo err >&2; exit 3", shell=True)
    assert (done.exit_code, done.output) == (3, "out\n")
    assert (await guest.run(("echo", "$HOME; é"))).output == "$HOME; é\n"
    with pytest.raises(DesktopError, match=r"HTTP 500.*No such file.*nope"):
        await guest.run(["nope"])


@pytest.mark.parametrize("data", [b"", bytes(range(256))], ids=["empty", "binary"])
async def test_files_go_both_ways(guest, home, data):
    await guest.write("/home/user/Desktop/é & b", data)
    assert (home / "Desktop/é & b").read_bytes() == data
    assert await guest.read("~/Desktop/é & b") == data


async def test_failures_are_told_from_a_missing_file(guest):
    with pytest.raises(FileNotFoundError):
        await guest.read("~/missing")
    with pytest.raises(DesktopError, match="HTTP 500"):
        await guest.read("~/Desktop")
    with pytest.raises(DesktopError, match="HTTP 404"):
        await Guest(f"{guest.url}/elsewhere").read("~/missing")
    with pytest.raises(DesktopError, match="HTTP 500"):
        await guest.write("/usr/file", b"")
    with pytest.raises(DesktopError, match="/setup/nothing with HTTP 404"):
        await guest.setup("nothing", {})
    assert (await guest.post("/evaluate", {})).status_code == 404


async def test_loopback_is_reached_without_a_proxy_and_no_socket_is_left(guest, monkeypatch):
    with serving(flask().Flask("proxy")) as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        gc.disable()  # which would hide a leak
        try:
            await guest.reset()
            peers = [f"http://127.0.0.1:{c.raddr.port}" for c in psutil.Process().net_connections() if c.raddr]
        finally:
            gc.enable()
    assert guest.url not in peers


async def test_a_dead_guest_is_an_error_that_hides_the_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        guest = Guest(f"http://user:secret@127.0.0.1:{closed.getsockname()[1]}")
        calls = guest.reset, guest.observe, lambda: guest.read("a"), lambda: guest.post("/evaluate", {})
        for call in (*calls, lambda: guest.act(Action(type="key", key="a"))):
            with pytest.raises(DesktopError, match="could not be reached") as error:
                await call()
            assert "secret" not in str(error.value)


async def test_a_guest_that_hangs_fails_the_probe(monkeypatch):
    monkeypatch.setattr(client, "_PROBE", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(DesktopError, match="did not answer"):
        await Guest(f"http://127.0.0.1:{silent.getsockname()[1]}").reset()


@pytest.mark.parametrize(
    "url", ["", "localhost:5000", "ftp://a", "http://", "http://a:port", "http://a:99999", "http://[::1", "http://a b"]
)
def test_a_malformed_url_is_an_input_error(url):
    with pytest.raises(InputError, match="is not the URL of a server"):
        Guest(url)


# No Windows guest has been tried. What follows is a server written from WAA's documented protocol. It runs the code
# that it is sent against stand-ins for pyautogui and user32, which note what they are asked to do.


class Windows:
    def __init__(self):
        self.calls, self.units, self.broken = [], [], {}
        self.platformModule = SimpleNamespace(keyboardMapping={"ctrl": 17, "shift": 16, "s": 83})

    def __getattr__(self, name):
        return lambda *arguments, **_: self.calls.append((name, *arguments))

    @contextmanager
    def hold(self, keys):
        self.calls += [("hold", keys)] if keys else []
        yield

    def SendInput(self, count, event, size):
        kind, key, unit, flags = struct.unpack("<I4xHHI24x", event)  # INPUT, as laid out on 64 bits
        assert (count, size, kind, key) == (1, 40, 1, 0)
        self.units.append((unit, flags))
        return 1

    def execute(self, code):
        modules = {"pyautogui": self, "sys": SimpleNamespace(platform="win32")}
        modules["ctypes"] = SimpleNamespace(WinDLL={"user32": self}.get)
        exec(code, {"__builtins__": {**__builtins__, "__import__": lambda n, *_: modules.get(n) or __import__(n)}})


@pytest.fixture
def waa():
    app, request, windows = flask().Flask("waa"), flask().request, Windows()
    pytest.importorskip("PIL.Image").new("RGB", (1440, 900)).save(png := io.BytesIO(), "PNG")
    replies = {
        "GET /probe": lambda: {"status": "Probe successful", "message": "Service is operational"},
        "GET /screenshot": png.getvalue,
        "GET /accessibility": lambda: {"AT": "<desktop/>"},
        "POST /execute": lambda: {"status": "success", "output": "alive\n", "error": "", "returncode": 0},
        "POST /execute_windows": lambda: windows.execute(request.json["command"]) or {"status": "success"},
        "POST /file_exists": lambda: ({}, 200 if request.json["file_name"] == "there" else 400),
    }
    app.before_request(lambda: windows.broken.get(request.path) or replies[f"{request.method} {request.path}"]())
    app.register_error_handler(Exception, lambda error: ({"status": "error", "message": str(error)}, 500))
    with serving(app) as url:
        windows.guest = Guest(url, settle=0)
        yield windows


async def test_waa_is_probed_and_observed(waa):
    await waa.guest.reset()
    seen = await waa.guest.observe()
    assert (seen.viewport, seen.accessibility_tree) == ((1440, 900), "<desktop/>")
    assert (await waa.guest.post("/file_exists", {"file_name": "there"})).status_code == 200
    assert (await waa.guest.post("/file_exists", {"file_name": "gone"})).status_code == 400


async def test_waa_gets_actions_through_execute_windows(waa):
    await waa.guest.act(Action(type="click", x=1, y=2))
    await waa.guest.act(Action(type="key", key="ctrl+s"))
    await waa.guest.act(Action(type="scroll", x=3, y=4))
    await waa.guest.act(Action(type="scroll", x=5, y=6, scroll_direction="left", scroll_amount=1))
    assert waa.calls == [
        *[("click", 1, 2), ("hotkey", "ctrl", "s")],
        *[("moveTo", 3, 4), ("scroll", -360)],
        *[("moveTo", 5, 6), ("hold", "shift"), ("scroll", 120)],
    ]
    with pytest.raises(DesktopError, match="HTTP 500: there is no key named 'nonsense'"):
        await waa.guest.act(Action(type="key", key="nonsense"))


async def test_waa_gets_long_text_in_pieces_and_accents_as_unicode_keys(waa, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    await waa.guest.act(Action(type="type", text=CODE * 30 + "é🙂"))
    assert len(waa.calls) > 1
    assert "".join(text for _, text in waa.calls) == CODE * 30
    assert waa.units == [(unit, flags) for unit in (0xE9, 0xD83D, 0xDE42) for flags in (4, 6)]


@pytest.mark.parametrize("reply", [("broken", 500), ("gone", 404), {"AT": None}, {"AT": ""}, "<html>"])
async def test_a_missing_accessibility_tree_is_none(waa, reply):
    waa.broken["/accessibility"] = reply
    assert (await waa.guest.observe()).accessibility_tree is None


@pytest.mark.parametrize(
    ("path", "reply", "complaint"),
    [
        ("/probe", ("starting", 503), "HTTP 503: starting"),
        ("/screenshot", ({"message": "no display"}, 500), "HTTP 500: no display"),
        ("/screenshot", "<html>", "not a PNG"),
        ("/execute", "<html>", "without `returncode`"),
        ("/execute", {"returncode": 1, "output": ""}, "does not run commands"),
    ],
)
async def test_a_half_dead_guest_fails_the_probe(waa, path, reply, complaint):
    waa.broken[path] = reply
    with pytest.raises(DesktopError, match=complaint):
        await waa.guest.reset()


async def test_an_agent_that_names_no_key_is_told_and_goes_on(guest, tmp_path):
    class Clumsy:
        def act(self, observation, task, history):
            return {"type": "done", "answer": observation.message} if history else {"type": "key", "key": "nonsense"}

    environment = DesktopEnvironment(Trajectory(steps=[Step("user")]), 5, guest, "task", tmp_path)
    assert "there is no key named" in (await StepConversation(Clumsy(), environment).send("Go.")).reply
