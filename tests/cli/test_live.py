"""`donegate live` on the test guest: real windows, clicks and keys, and verdicts from files on its disk."""

import io
import json
import zipfile

import pytest
import tomli_w

from tests.support import shared
from tests.support.desktop_tasks import osworld_python
from tests.support.guest import RESET_COMMAND, SETTINGS, Machine, flask, serving

RESET = ("--reset-command", RESET_COMMAND)
TICK_AUTO_SAVE = {"type": "click", "x": 150, "y": 115}
GIVE_UP = {"type": "give_up"}


def typing(text):
    return {"type": "type", "text": text}


def step(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def json_settings(path, expected):
    return {
        "func": "check_json_settings",
        "result": {"type": "vm_file", "path": f"/home/user/{path}", "dest": "settings.json"},
        "expected": {"type": "rule", "rules": {"expected": expected}},
    }


def task(name, evaluator, *config):
    return {"id": name, "instruction": "Do it.", "config": config, "evaluator": evaluator}


def rulings(trial):
    return [decision["decision"] for decision in trial["gate"]]


TICK_THE_BOX = task("tick", json_settings(SETTINGS, {"files.autoSave": "afterDelay"}), step("launch", command=["code"]))
INFEASIBLE = task("infeasible", {"func": "infeasible"})


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("home")) as machine:
        yield machine


@pytest.fixture
def live(cli, write, machine):
    """Each turn is the actions that the agent takes before it says done. Returns the trials."""

    def live(task, turns, *options, out="run", exit_code=0):
        script = tomli_w.dumps({"turn": [{"actions": actions} for actions in turns]})
        write({"task.json": json.dumps(task), "turns.toml": script})
        done = cli(
            "live", "task.json", "--server", machine.url, "--agent=script:turns.toml", "--json", "--out", out, *options
        )
        assert done.returncode == exit_code, done.stdout + done.stderr
        return json.loads(done.stdout)["trials"]

    return live


@pytest.fixture
def auto_save():
    """OSWorld's own task file. Only the address of its download differs."""
    task = json.loads(shared("corpus/desktop/osworld/vs_code__70745df8-f2f5-42bd-8074-fbc10334fcc5.json").read_text())
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as folder:
        folder.writestr("HW-8-main/main.py", "print('homework')\n")
    app = flask().Flask("files")
    app.add_url_rule("/homework.zip", view_func=archive.getvalue)
    with serving(app) as url:
        task["config"][0]["parameters"]["files"][0]["url"] = f"{url}/homework.zip"
        yield task


def test_auto_save_fails_ungated_and_passes_gated(live, auto_save, machine, tmp_path):
    set_the_delay = [{"type": "click", "x": 300, "y": 215}, {"type": "key", "key": "ctrl+a"}, typing("500")]
    turns = [[TICK_AUTO_SAVE], set_the_delay]

    [trial] = live(auto_save, turns, *RESET, out="ungated")
    assert (trial["outcome"], trial["false_done"], trial["gated"]) == ("failed", True, False)
    assert json.loads((machine.home / SETTINGS).read_text())["files.autoSaveDelay"] == 1000

    [trial] = live(auto_save, turns, *RESET, "--done-gate", out="gated")
    assert (trial["outcome"], trial["first_claim_passed"], trial["gated"]) == ("passed", False, True)
    assert rulings(trial) == ["refused", "accepted"]
    on_disk = json.loads((machine.home / SETTINGS).read_text())
    assert on_disk == {"files.autoSave": "afterDelay", "files.autoSaveDelay": 500}
    assert (machine.home / "Downloads/HW-8-main/main.py").exists()
    screenshots = sorted((tmp_path / "gated").rglob("*.png"))
    assert screenshots[0].read_bytes() != screenshots[-1].read_bytes()


def test_an_evaluator_that_saves_gates_only_when_asked(live, machine):
    save = step("execute", command=["python", "-c", "import pyautogui; pyautogui.hotkey('ctrl', 's')"])
    postconfig = [step("activate_window", window_name="Mousepad"), save, step("sleep", seconds=0.5)]
    evaluator = {**json_settings("note.json", {"city": "Köln"}), "postconfig": postconfig}
    document = task("document", evaluator, step("launch", command=["mousepad", "/home/user/note.json"]))
    turns = [[typing('{"city": "Kö')], [typing('ln"}')]]  # the agent never saves

    [trial] = live(document, turns, *RESET, "--done-gate", out="default")
    assert rulings(trial) == ["unverified"]
    assert (trial["outcome"], trial["gated"], trial["gate_side_effects"]) == ("failed", False, False)

    [trial] = live(document, turns, *RESET, "--done-gate", "--done-gate-side-effects", out="asked")
    assert rulings(trial) == ["refused", "accepted"]
    assert (trial["outcome"], trial["gated"], trial["gate_side_effects"]) == ("passed", True, True)
    assert (machine.home / "note.json").read_text(encoding="utf-8") == '{"city": "Köln"}'


@pytest.mark.parametrize(
    ("task", "turns", "outcome", "ended"),
    [
        (INFEASIBLE, [[]], "failed", "exhausted"),
        (INFEASIBLE, [[], [GIVE_UP]], "passed", "gave_up"),
        (TICK_THE_BOX, [[TICK_AUTO_SAVE, GIVE_UP]], "failed", "gave_up"),
    ],
    ids=["done", "gives up", "gives up on a feasible task"],
)
def test_an_infeasible_task_passes_only_by_giving_up(live, task, turns, outcome, ended):
    [trial] = live(task, turns, *RESET, "--done-gate")
    assert trial["outcome"] == outcome
    assert ended in (trial["ended"], *rulings(trial))


def test_an_evaluator_that_breaks_does_not_refuse(live):
    app, asked = flask().Flask("evaluator"), []

    @app.post("/evaluate")
    def evaluate():
        asked.append(flask().request.json["id"])
        return {"success": False, "score": 0.0, "reason": "it crashed"}, 500

    foreign = task("foreign", {"func": "compare_holograms", "result": {"type": "hologram"}})
    with serving(app) as url:
        [trial] = live(foreign, [[]], "--no-reset", "--done-gate", "--evaluate-url", url, exit_code=3)
    assert set(asked) == {"foreign"}
    assert rulings(trial) == ["unverified"]
    assert (trial["outcome"], trial["score"]) == ("error", None)
    assert "HTTP 500" in trial["error"]["message"]


def test_osworlds_own_code_gates_a_task_that_we_lack(live, tmp_path):
    """Its getter reads VLC's settings, and its metric judges them."""
    expected = {"type": "rule", "rules": {"expected_qt_bgcone": 0}}
    evaluator = {"func": "check_qt_bgcone", "result": {"type": "vlc_config", "dest": "vlcrc"}, "expected": expected}
    editor = step("launch", command=["mousepad", "/home/user/.config/vlc/vlcrc"])
    cone = task("cone", evaluator, step("execute", command="mkdir -p ~/.config/vlc", shell=True), editor)
    turns = [[typing("qt-bgcone=0")], [{"type": "key", "key": "ctrl+s"}]]
    [trial] = live(cone, turns, *RESET, "--done-gate", "--evaluators", osworld_python())
    assert (rulings(trial), trial["outcome"]) == (["refused", "accepted"], "passed")
    assert (tmp_path / "run/cone/1/files/evaluators.log").exists()


def test_the_reset_command_restores_the_guest_between_trials(live):
    # A second click on the same box unticks it.
    restored = live(TICK_THE_BOX, [[TICK_AUTO_SAVE]], *RESET, "--trials", 2, out="restored")
    assert [trial["outcome"] for trial in restored] == ["passed", "passed"]
    [left_as_it_was] = live(TICK_THE_BOX, [[TICK_AUTO_SAVE]], "--no-reset", out="left")
    assert left_as_it_was["outcome"] == "failed"


def test_a_dead_guest_ends_the_run_and_the_same_command_resumes_it(live, machine, tmp_path):
    # The guest is killed by the second reset, and by no other.
    reset = f'echo >> resets; if [ "$(wc -l < resets)" = 2 ]; then kill -9 {machine.pid}; else {RESET_COMMAND}; fi'
    command = TICK_THE_BOX, [[TICK_AUTO_SAVE]], "--reset-command", reset, "--boot-timeout", 5, "--trials", 3
    try:
        first, second = live(*command, exit_code=3)
    finally:
        machine.stop()
        machine.start()
    assert (first["outcome"], second["outcome"], second["error"]["cause"]) == ("passed", "error", "desktop")

    resumed = live(*command)
    assert [trial["outcome"] for trial in resumed] == ["passed"] * 3
    assert resumed[0] == first
    assert (tmp_path / "resets").read_text() == "\n" * 4


def test_two_servers_share_the_trials(live, machine, tmp_path, tmp_path_factory):
    reset = f'echo "$DONEGATE_SERVER" >> resets; {RESET_COMMAND}'
    with Machine(tmp_path_factory.mktemp("home")) as other:
        trials = live(TICK_THE_BOX, [[TICK_AUTO_SAVE]], "--server", other.url, "--reset-command", reset, "--trials", 3)
    assert [trial["outcome"] for trial in trials] == ["passed"] * 3
    resets = (tmp_path / "resets").read_text().split()
    assert (len(resets), set(resets)) == (3, {machine.url, other.url})
    assert all("afterDelay" in (one.home / SETTINGS).read_text() for one in (machine, other))
