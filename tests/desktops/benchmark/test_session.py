"""OSWorld's real code, which takes a failed request for the agent's failure. Only the guest is scripted."""

import io
import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

import docx
import pytest

from donegate.desktops.benchmark.process import Benchmark
from donegate.desktops.guest import Guest
from donegate.errors import CheckError, InputError, SetupError
from tests.support import program
from tests.support.desktop_tasks import FILE, load, osworld_python, rule, step, web_server
from tests.support.guest.scripted import ScriptedGuest

pytestmark = pytest.mark.anyio
DO_NOT_TRACK = {"result": {"type": "enable_do_not_track"}, "expected": rule(expected="false")}
"""Its getter says "false" after any trouble, which here would be a pass."""


@pytest.fixture(scope="module")
def benchmark():
    with Benchmark(osworld_python()) as benchmark:
        yield benchmark


@pytest.fixture
def guest():
    return ScriptedGuest(outputs={"Preferences": "/preferences", "vlcrc": "/vlcrc"})


@pytest.fixture
def score(benchmark, guest, tmp_path):
    async def score(config=(), query="", **evaluator):
        with guest.serving("/behind/a/proxy") as url:
            task, desktop = load(tmp_path, config, benchmark=benchmark, **evaluator), Guest(url + query)
            await task.set_up(desktop, tmp_path)
            return (await task.evaluate(desktop, tmp_path, gave_up=False)).score

    return score


@contextmanager
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


async def test_their_getter_with_our_metric(score, guest):
    for is_on in (True, False):
        guest.files["/preferences"] = json.dumps({"enable_do_not_track": is_on}).encode()
        assert await score(**DO_NOT_TRACK) == (not is_on)


async def test_our_getter_with_their_metric(score, guest):
    evaluator = {"func": "has_page_numbers_in_footers", "result": FILE, "expected": None}
    assert await score(**evaluator) == 0
    for footer, wanted in (("none", 0), ("1", 1)):
        (document := docx.Document()).sections[0].footer.paragraphs[0].text = footer
        document.save(data := io.BytesIO())
        guest.files["/made"] = data.getvalue()
        assert await score(**evaluator) == wanted


@pytest.mark.parametrize("reply", [(500, "broken"), (403, "{}"), (404, "<html>No such page</html>")])
async def test_a_request_that_failed_gives_no_score(score, guest, reply):
    guest.failures = [reply] * 3
    with pytest.raises(CheckError, match=f"/file failed: HTTP {reply[0]}"):
        await score(**DO_NOT_TRACK)


async def test_a_request_that_works_when_it_is_tried_again(score, guest):
    guest.failures, guest.files["/preferences"] = [(503, "")], b"{}"
    assert await score(**DO_NOT_TRACK) == 1


async def test_a_killed_command_gives_no_score(score, guest):
    guest.outputs["import it"] = "", -9
    with pytest.raises(CheckError, match="was killed"):
        await score(result={"type": "vm_command_error", "command": "import it"}, expected=rule(expected=""))


async def test_a_getter_that_trips_over_a_missing_file_has_answered(score):
    vlc = {"result": {"type": "vlc_config", "dest": "vlcrc"}, "expected": rule(expected_qt_bgcone=0)}
    assert await score(func="check_qt_bgcone", **vlc) == 0


async def test_a_mapped_port_is_never_guessed(score):
    status = {"type": "vlc_playing_info", "dest": "status.xml"}
    evaluator = {"func": "check_list", "result": status, "expected": rule(expect=["playing"])}
    with pytest.raises(CheckError, match=r"add \?vlc_port=PORT"):
        await score(**evaluator)
    with web_server((200, b"playing")) as (url, _):
        assert await score(query=f"?vlc_port={url.rpartition(':')[2]}", **evaluator) == 1
    assert Guest("http://a.invalid:5000/").ports == {"server_port": 5000, "chromium_port": 9222, "vlc_port": 8080}
    for query in ("?vlc=1", "?vlc_port=", "?vlc_port=70000"):
        with pytest.raises(InputError, match="may follow the"):
            Guest(f"http://a.invalid{query}")


@pytest.fixture
def chromium(tmp_path):
    """Its port. It finds no host but this one."""
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    command = [program("chromium"), *flags.split(), *["--no-sandbox"] * (os.geteuid() == 0), "about:blank"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    command += ["--remote-debugging-port=0", f"--user-data-dir={tmp_path}/profile"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as browser:
        while not (noted := tmp_path / "profile/DevToolsActivePort").exists() or not noted.read_text():
            assert browser.poll() is None
            time.sleep(0.05)
        yield noted.read_text().split()[0]
        browser.terminate()


async def test_a_real_browser_is_set_up_and_read(score, guest, chromium):
    with web_server((200, b"<html><title>A page</title>")) as (url, _), closed_port() as nowhere:
        tabs = {"result": {"type": "open_tabs_info"}, "query": f"?chromium_port={chromium}"}
        tabs["expected"] = rule(expected=[{"title": "A page", "url": f"{url}/"}])
        assert await score([step("chrome_open_tabs", urls_to_open=[url])], **tabs) == 1
        with pytest.raises(SetupError, match="ERR_CONNECTION_REFUSED"):
            await score([step("chrome_open_tabs", urls_to_open=[f"http://127.0.0.1:{nowhere}"])], **tabs)

        # This getter visits what the address bar holds. If that is no address, the agent is not on the page.
        bar = '<a><application name="Google Chrome"><entry name="Address and search bar">{}</entry></application></a>'
        tabs["result"], guest.tree = {"type": "active_tab_info"}, bar.format("chrome://settings")
        assert await score(**tabs) == 0
        guest.tree = bar.format(f"127.0.0.1:{nowhere}")
        with pytest.raises(CheckError, match="ERR_CONNECTION_REFUSED"):
            await score(**tabs)
