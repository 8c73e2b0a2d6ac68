import subprocess
import sys

import anyio
import pytest

from donegate.desktops import steps
from donegate.errors import DesktopError, SetupError
from donegate.sandboxes.protocol import Completed
from tests.support.desktop_tasks import BareDesktop, MemoryDesktop, load, step, web_server

pytestmark = pytest.mark.anyio


@pytest.fixture
def set_up(tmp_path, monkeypatch):
    monkeypatch.setenv("DONEGATE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(steps, "PAUSE", 0)

    async def set_up(desktop, *config):
        await load(tmp_path, config).set_up(desktop, tmp_path)
        return desktop

    return set_up


async def test_steps_reach_the_guest_in_order(set_up):
    desktop = await set_up(
        MemoryDesktop(),
        step("launch", command="vlc --quiet"),
        step("launch", command="vlc --quiet", shell=True),
        step("sleep", seconds=0),
        step("open", path="a"),
        step("close_window", window_name="A", strict=True),
        step("create_file", path="b"),
        step("recycle_file", path="b"),
        {"type": "close_all"},
        step("command", command=["echo", "{CLIENT_PASSWORD} {SCREEN_WIDTH} {SCREEN_HEIGHT_HALF} {other}"]),
    )
    assert desktop.calls == [
        ("/setup/launch", {"command": ["vlc", "--quiet"], "shell": False}),
        ("/setup/launch", {"command": "vlc --quiet", "shell": True}),
        ("/setup/open_file", {"path": "a"}),
        ("/setup/close_window", {"window_name": "A", "strict": True, "by_class": False}),
        ("/setup/create_file", {"path": "b", "content": ""}),
        ("/setup/recycle", {"path": "b"}),
        ("/setup/close_all", {}),
        ("observe",),
        ("run", ["echo", "password 1280 360 {other}"], False),
    ]


@pytest.mark.parametrize("until", [{"returncode": 0}, {"stdout": "up"}])
async def test_until_repeats_a_command_but_not_for_ever(set_up, until):
    waiting, no = step("execute", command="look", until=until), Completed(1, "no")
    assert len((await set_up(MemoryDesktop(replies=[no, no, "up"]), waiting)).calls) == 3
    with pytest.raises(SetupError, match=r"step 1 \(execute\): `until` was not met"):
        await set_up(MemoryDesktop(replies=[no]), waiting)


async def test_a_window_may_be_missing_but_a_file_to_open_may_not(set_up):
    desktop, activate = MemoryDesktop(), step("activate_window", window_name="A")
    desktop.status = 404
    with pytest.raises(DesktopError, match=r"step 2 \(open\)"):
        await set_up(desktop, activate, step("open", path="a"))
    desktop.status = 500
    with pytest.raises(DesktopError, match=r"step 1 \(activate_window\)"):
        await set_up(desktop, activate)


async def test_only_a_good_download_is_cached(set_up):
    with web_server((503, b"busy"), (302, b""), (200, b"data")) as (url, requests):
        download = step("download", files=[{"url": url, "path": "/a"}])
        with pytest.raises(SetupError, match=r"download.*HTTP 503"):
            await set_up(MemoryDesktop(), download)
        for _ in range(2):
            assert (await set_up(MemoryDesktop(), download)).files == {"/a": b"data"}
    assert [path for path, _ in requests] == ["/", "/", "/moved"]


class PythonOnly:
    async def run(self, command, *, shell=False):
        assert command[0] == "python"
        done = subprocess.run([sys.executable, *command[1:]], capture_output=True, text=True, check=False)
        return Completed(done.returncode, done.stdout)


async def test_an_adapter_that_only_runs_commands_gets_files_and_programs(set_up, tmp_path):
    data, text, made = bytes(range(256)) * 200, 'it\'s "é"\\\n{CLIENT_PASSWORD}', tmp_path / "it's"
    with web_server((200, data)) as (url, _):
        await set_up(
            PythonOnly(),
            step("create_folder", path=f"{made}/folder"),
            step("create_file", path=f"{made}/text", content=text),
            step("download", files=[{"url": url, "path": f"{made}/new/data"}]),
            step("launch", command=["touch", f"{made}/folder/launched"]),
        )
    assert ((made / "text").read_bytes(), (made / "new/data").read_bytes()) == (text.encode(), data)
    with anyio.fail_after(60):
        while not (made / "folder/launched").exists():
            await anyio.sleep(0.01)
    with pytest.raises(SetupError, match=r"\(launch\).*exit code 1"):
        await set_up(PythonOnly(), step("launch", command=[f"{made}/absent"]))


async def test_a_step_that_an_adapter_cannot_take_is_named(set_up):
    with pytest.raises(SetupError, match=r"\(activate_window\).*`setup`"):
        await set_up(BareDesktop(), step("activate_window", window_name="A"))
