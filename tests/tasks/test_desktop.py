"""WAA's and OSWorld's task files are graded as they are, and an outage is never a 0."""

import json
import sys

import pytest

from donegate import desktops
from donegate.desktops import getters, metrics, web
from donegate.errors import CheckError, DesktopError, InputError
from donegate.sandboxes.protocol import Completed
from donegate.tasks.desktop import load_desktop_tasks
from tests.support import shared
from tests.support.desktop_tasks import FILE, OUTPUT, MemoryDesktop, load, rule, step, task_text, web_server

pytestmark = pytest.mark.anyio
UNUSED = "http://evaluator.invalid"


@pytest.fixture
def registry():
    before = [(table, dict(table)) for table in (getters.GETTERS, metrics.METRICS)]
    yield
    for table, entries in before:
        table.clear()
        table.update(entries)


def from_corpus(pattern):
    [path] = shared("corpus/desktop").glob(pattern)
    return load_desktop_tasks([str(path)])[0][0]


async def score(task, desktop, folder, gave_up=False):
    return (await task.evaluate(desktop, folder, gave_up)).score


def test_the_corpus_loads_or_is_named():
    tasks, lacking = load_desktop_tasks([str(shared("corpus/desktop"))])
    assert (len(tasks), len({task.digest for task in tasks}), len(lacking)) == (14, 14, 10)
    assert sorted(task.name[:4] for task in tasks if task.side_effects) == ["02F1", "0e76", "366d", "f836"]
    reason = lacking["215dfd39-f493-4bc3-a027-8a97d72c61bf-WOS"]
    assert reason.endswith("-WOS.json: not supported: getter vlc_config, metric check_qt_bgcone")
    tasks, lacking = load_desktop_tasks([str(shared("corpus/desktop"))], evaluate_url=UNUSED)
    assert (len(tasks), [why.split(": ")[-1] for why in lacking.values()]) == (22, ["set-up step chrome_open_tabs"] * 2)


async def test_auto_save_is_judged_afresh_each_time(tmp_path):
    task, desktop = from_corpus("osworld/*70745df8*"), MemoryDesktop()
    path = "/home/user/.config/Code/User/settings.json"
    for delay, wanted in ((1000, 0), (500, 1)):
        desktop.files[path] = json.dumps({"files.autoSave": "afterDelay", "files.autoSaveDelay": delay}).encode()
        assert await score(task, desktop, tmp_path) == wanted
    assert await score(task, desktop, tmp_path, gave_up=True) == 0
    del desktop.files[path]
    verdict = await task.evaluate(desktop, tmp_path, False)
    assert (verdict.score, verdict.reason) == (0, f"check_json_settings of {path} failed")


@pytest.mark.parametrize("pattern", ["waa/*INF*", "osworld/*c288e301*"])
async def test_an_infeasible_task_passes_only_by_giving_up(tmp_path, pattern):
    task = from_corpus(pattern)
    assert [await score(task, MemoryDesktop(), tmp_path, gave_up) for gave_up in (True, False)] == [1, 0]


async def test_a_postconfig_hands_its_output_to_the_metric(tmp_path):
    task, desktop = from_corpus("osworld/*f8369178*"), MemoryDesktop(replies=["'Orchis'\n", "'Yaru'\n"])
    assert [await score(task, desktop, tmp_path) for _ in range(2)] == [1, 0]


async def test_a_file_that_was_never_made_fails_though_it_cannot_be_opened(tmp_path):
    desktop = MemoryDesktop()
    desktop.status = 404
    assert await score(from_corpus("waa/notepad*"), desktop, tmp_path) == 0


async def test_a_file_in_a_folder(tmp_path):
    result = {"type": "vm_file_exists_in_vm_folder", "folder_name": "C:\\Docs", "file_name": "a"}
    task = load(tmp_path, result=result, expected=rule(expected=1.0))
    assert [await score(task, MemoryDesktop({"C:\\Docs\\a": data}), tmp_path) for data in (b"x", b"")] == [1, 0]


async def test_a_guest_that_says_true_or_false(tmp_path):
    task, desktop = from_corpus("waa/clock*"), MemoryDesktop()
    assert await score(task, desktop, tmp_path) == 1
    assert desktop.calls[-1] == ("/check_if_timer_started", {"hours": 0, "minutes": 30, "seconds": 0})
    task, desktop.status = load(tmp_path, **{**task.record["evaluator"], "postconfig": []}), 400
    assert await score(task, desktop, tmp_path) == 0
    desktop.status = 404
    with pytest.raises(DesktopError, match="404"):
        await score(task, desktop, tmp_path)


@pytest.mark.parametrize(
    ("conj", "parts", "wanted"),
    [("and", [1, 0.5], 0.75), ("and", [1, 0], 0), ("or", [0, 1], 1), ("or", [0.5, 0.25], 0.5), ("or", [0, 0], 0)],
)
async def test_users_own_metrics_are_joined(tmp_path, registry, conj, parts, wanted):
    @desktops.getter("length")
    async def length(scene, spec):
        return len(await scene.desktop.read(spec["path"]))

    desktops.metric("scaled")(lambda result, by: result * by)
    results, options = [{"type": "length", "path": "/a"}] * 2, [{"by": part / 2} for part in parts]
    task = load(tmp_path, func=["scaled"] * 2, conj=conj, result=results, expected=None, options=options)
    assert await score(task, MemoryDesktop({"/a": b"ab"}), tmp_path) == wanted
    assert await score(task, MemoryDesktop(), tmp_path) == 0


@pytest.mark.parametrize("give", [lambda: None, lambda: float("nan"), lambda: 2, lambda: "1", lambda: 1 / 0])
async def test_a_metric_that_gives_no_score(tmp_path, registry, give):
    desktops.metric("mine")(lambda result, rules: give())
    with pytest.raises(CheckError, match="mine"):
        await score(load(tmp_path, func="mine"), MemoryDesktop(), tmp_path)


@pytest.mark.parametrize("reply", [DesktopError("500"), FileNotFoundError(), Completed(None, ""), Completed(127, "")])
@pytest.mark.parametrize("postconfig", [[], [step("execute", command="save")]])
async def test_a_command_that_did_not_run_is_an_outage(tmp_path, reply, postconfig):
    with pytest.raises(DesktopError):
        await score(load(tmp_path, postconfig=postconfig), MemoryDesktop(replies=[reply, "no"]), tmp_path)


@pytest.mark.parametrize("exit_code", [1, 128, 129, 141, 255])
async def test_a_command_that_fails_has_answered(tmp_path, exit_code):
    assert await score(load(tmp_path), MemoryDesktop(replies=[Completed(exit_code, "")]), tmp_path) == 0


@pytest.mark.parametrize("exit_code", [-9, -15, 137, 143])
async def test_a_killed_command_is_an_outage_if_its_output_is_judged(tmp_path, exit_code):
    killed = Completed(exit_code, "")
    with pytest.raises(DesktopError, match="was killed"):
        await score(load(tmp_path), MemoryDesktop(replies=[killed]), tmp_path)
    task = load(tmp_path, postconfig=[step("execute", command="ls", stdout="list")])
    with pytest.raises(DesktopError, match="was killed"):
        await score(task, MemoryDesktop(replies=[killed, "yes"]), tmp_path)
    task = load(tmp_path, postconfig=[step("execute", command="pkill -f vlc", shell=True)])
    assert await score(task, MemoryDesktop(replies=[killed, "yes"]), tmp_path) == 1


async def test_each_evaluation_sees_what_the_set_up_wrote(tmp_path):
    result = {"type": "cache_file", "path": "before"}
    config = [step("execute", command="ls", stdout="before")]
    task = load(tmp_path, config, func="check_list", result=result, expected=rule(expect=["a"]))
    await task.set_up(desktop := MemoryDesktop(replies=["a"]), tmp_path)
    assert [await score(task, desktop, tmp_path) for _ in range(2)] == [1, 1]


async def test_a_dead_guest_or_an_unwritten_cache_file_is_an_outage(tmp_path):
    desktop = MemoryDesktop()
    with pytest.raises(CheckError, match="no step"):
        await score(load(tmp_path, result={"type": "cache_file", "path": "a"}), desktop, tmp_path)
    desktop.down = True
    with pytest.raises(DesktopError):
        await score(load(tmp_path, result=FILE), desktop, tmp_path)
    with web_server((200, b'{"score": 0}')) as (url, _), pytest.raises(DesktopError):
        await score(load(tmp_path, func="theirs", evaluate_url=url), desktop, tmp_path)


@pytest.mark.parametrize(
    ("evaluator", "wanted"),
    [
        ({"postconfig": [step("sleep", seconds=1)]}, False),
        ({"postconfig": [step("activate_window", window_name="A")]}, True),
        ({"result": {**OUTPUT, "command": "cat skills"}}, False),
        ({"result": {**OUTPUT, "command": "true\npkill vlc; cat vlcrc"}}, True),
        ({"result": {**OUTPUT, "command": ["python", "-c", "import pyautogui"]}}, True),
        ({"result": {"type": "vscode_config"}}, True),
        ({"result": {"type": "mine"}}, True),
        ({"result": {"type": "check_if_world_clock_exists", "city": "Kyoto", "country": "Japan"}}, True),
        ({"result": {"type": "never_heard_of"}}, True),
        ({"expected": {"type": "never_heard_of"}}, True),
        ({"result": {"type": "vlc_config"}, "func": "never_heard_of"}, False),
        ({"result": {"type": "vm_command_error", "command": "killall vlc"}}, True),
    ],
)
def test_side_effects(tmp_path, registry, evaluator, wanted):
    desktops.getter("mine", side_effects=True)(lambda scene, spec: None)
    assert load(tmp_path, evaluate_url=UNUSED, **evaluator).side_effects is wanted


def test_what_would_be_ignored_is_named(tmp_path, monkeypatch):
    assert load(tmp_path, [step("execute", command="a", stderr="e")]) == "set-up step execute with stderr"
    assert load(tmp_path, postconfig=[step("login")], evaluate_url=UNUSED) == "postconfig step login"
    assert load(tmp_path, func="x", result={"type": "cache_file", "path": "a"}, evaluate_url=UNUSED) == "metric x"
    assert "'loosely'" in load(tmp_path, options={"loosely": True})
    monkeypatch.setitem(sys.modules, "docx", None)
    assert "extra `desktop`" in load(tmp_path, func="compare_font_names", expected=rule(font_name="Arial"))


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{\n"id": ', "line 2"),
        ('{"id": "a", "instruction": "Do it."}', "evaluator: this key is missing"),
        (task_text(id="../a"), "id: "),
        (task_text(conj="xor"), "evaluator.conj"),
        (task_text(func=[]), "evaluator.func"),
        (task_text(func=["exact_match"] * 2), "evaluator.result: expected 2"),
        (task_text(result={}), "evaluator.result: type"),
        (task_text(expected=rule(expect="a")), "evaluator.expected.rules: expected"),
        (task_text(func="check_include_exclude", expected=rule(includes=["a"])), "anything would pass"),
        (task_text(func="check_list", expected=rule(expect=["("])), "expect[1]"),
        (task_text([step("sleep")]), "config[1].parameters: seconds"),
        (task_text([step("download", files=[{"url": "file:///a", "path": "a"}])]), "files[1].url"),
        (task_text([step("execute", command="a", stdout="../a")]), "stdout: '../a' is not a file in the trial's"),
        (task_text(result={"type": "cache_file", "path": "/a"}), "result: path"),
        *((task_text(result={**FILE, "dest": dest}), "dest") for dest in ("/a", "a/../../b", "a\\..\\..", "C:a", "")),
    ],
)
def test_a_broken_file_is_named_with_the_place(write, text, place):
    with pytest.raises(InputError) as error:
        load_desktop_tasks([str(write({"deep/bad.json": text}))])
    assert place in str(error.value).partition("bad.json: ")[2]


def test_names(write):
    folder = write({"a.json": task_text(), "b.json": task_text(), "c.json": task_text(id="two"), "index.json": "{}"})
    assert [task.name for task in load_desktop_tasks([str(folder), f"{folder}/c.json"])[0]] == ["a", "b", "two"]
    with pytest.raises(InputError, match="both be called 'a'"):
        load_desktop_tasks([str(write({"more/a.json": task_text()}))])
    with pytest.raises(InputError, match="no task files"):
        load_desktop_tasks([str(write({"index.json": "{}"}, "empty"))])


@pytest.mark.parametrize("path", ["", "/", "/evaluate"])
async def test_only_what_we_lack_goes_to_the_evaluator(tmp_path, monkeypatch, path):
    with web_server((200, b'{"score": 0.5, "reason": "half"}')) as (url, requests), web_server((502, b"")) as proxy:
        monkeypatch.setenv("http_proxy", proxy[0])
        monkeypatch.setenv("no_proxy", "")
        assert await score(load(tmp_path, evaluate_url=url), MemoryDesktop(replies=["yes"]), tmp_path) == 1
        task = load(tmp_path, func="theirs", evaluate_url=url + path, postconfig=[step("execute", command="save")])
        assert await score(task, MemoryDesktop(), tmp_path, gave_up=True) == 0
        verdict = await task.evaluate(desktop := MemoryDesktop(), tmp_path, False)
    [(asked, body)] = requests
    assert desktop.calls == [("run", "save", False)]
    assert (verdict.score, verdict.reason, asked) == (0.5, "half", "/evaluate")
    assert json.loads(body) == {**json.loads(task_text(func="theirs")), "agent_last_action": "DONE"}


@pytest.mark.parametrize(
    "reply",
    [
        None,
        *((status, b'{"score": 0}') for status in (404, 500)),
        *((200, body) for body in (b"<html>", b"[]", b'{"success": true}', b'{"score": 0, "error": "no getter"}')),
        *((200, b'{"score": %s}' % value) for value in (b"NaN", b"1.5", b"-1", b"null", b"true", b'"1"')),
    ],
)
async def test_an_evaluator_that_fails_gives_no_score(tmp_path, monkeypatch, reply):
    monkeypatch.setattr(web, "TIMEOUT", 60 if reply else 0.05)
    with web_server(reply) as (url, _):
        verdict = await load(tmp_path, func="theirs", evaluate_url=url).evaluate(MemoryDesktop(), tmp_path, False)
    assert verdict.score is None
    assert ("did not answer" in verdict.reason) == (reply is None)
