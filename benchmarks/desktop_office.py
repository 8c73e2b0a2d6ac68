"""A scripted agent works in real LibreOffice on the test guest, and OSWorld's own metrics judge it.

In Writer and in Calc it says "done" too early, is refused, goes on and passes.
"""

import argparse
import io
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import docx
import tomli_w
from measure import ROOT, Targets

sys.path.insert(0, str(ROOT))
from tests.support.guest import RESET_COMMAND, Machine, flask, serving

PROFILE = "/home/user/.config/libreoffice/4/user/registrymodifications.xcu"
# As in OSWorld's image, no dialog stands in the way of the first key or of Ctrl+S.
SETTINGS = {
    "Office.Common/Save/Document": {"WarnAlienFormat": "false"},
    "Office.Common/Misc": {"ShowTipOfTheDay": "false", "FirstRun": "false"},
    "Setup/Product": {"ooSetupLastVersion": "99.0"},
}
SHEET = "Item,Price,Count,Total\nTea,4,3,{}\nMilk,2,5,{}\n"
TITLES = """from Xlib.display import Display
print([window.get_wm_name() for window in Display().screen().root.query_tree().children])"""
ONLY_THEIR_METRICS = "from donegate.desktops.metrics import METRICS\n\nMETRICS.clear()\n"


def profile():
    items = (
        f'<item oor:path="/org.openoffice.{path}"><prop oor:name="{name}"><value>{value}</value></prop></item>'
        for path, values in SETTINGS.items()
        for name, value in values.items()
    )
    return f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{"".join(items)}</oor:items>'.encode()


def letter():
    document = docx.Document()
    for line in ("Dear reader,", "This letter has two paragraphs."):
        document.add_paragraph().add_run(line).font.name = "Arial"
    document.save(data := io.BytesIO())
    return data.getvalue()


def workbook(folder, *totals):
    (folder / "sheet.csv").write_text(SHEET.format(*totals))
    own_profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    subprocess.run(["soffice", own_profile, "--convert-to", "xlsx", "sheet.csv"], cwd=folder, capture_output=True)
    return (folder / "sheet.xlsx").read_bytes()


def step(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def task(name, instruction, url, **evaluator):
    path, window = f"/home/user/{name}", f"{name} - LibreOffice"
    files = [{"url": f"{url}/{name}", "path": path}, {"url": f"{url}/profile", "path": PROFILE}]
    save = ["python", "-c", "import pyautogui; pyautogui.hotkey('ctrl', 's')"]
    return {
        "id": name,
        "instruction": instruction,
        "config": [
            step("download", files=files),
            step("launch", command=["soffice", "--nologo", "--norestore", path]),
            step("execute", command=["python", "-c", TITLES], until={"stdout": window}),
            step("sleep", seconds=3),
            step("activate_window", window_name=window),
        ],
        "evaluator": {
            "postconfig": [step("execute", command=save), step("sleep", seconds=4)],
            "result": {"type": "vm_file", "path": path, "dest": name},
            **evaluator,
        },
    }


def key(name):
    return {"type": "key", "key": name}


def typing(text):
    return [{"type": "type", "text": text}, key("enter")]


def in_writer(url):
    """At first the agent changes only the first line."""
    expected = {"type": "rule", "rules": {"font_name": "Times New Roman"}}
    what = task("letter.docx", "Set the letter in Times New Roman.", url, func="compare_font_names", expected=expected)
    set_the_font = [{"type": "click", "x": 330, "y": 60}, key("ctrl+a"), *typing("Times New Roman")]
    return what, [[key("shift+end"), *set_the_font], [key("ctrl+a"), *set_the_font]]


def in_calc(url):
    """At first the agent fills only the first row."""
    expected = {"type": "cloud_file", "path": f"{url}/totals.xlsx", "dest": "totals.xlsx"}
    options = {"rules": [{"type": "sheet_data", "sheet_idx0": 0, "sheet_idx1": "EI0"}]}
    instruction = "Fill in each row's total."
    what = task("order.xlsx", instruction, url, func="compare_table", expected=expected, options=options)
    return what, [[key("down"), *[key("right")] * 3, *typing("=B2*C2")], typing("=B3*C3")]


def run(what, turns, machine, evaluators, folder, out):
    script = {"turn": [{"actions": actions, "say": "Done."} for actions in turns]}
    (folder / "task.json").write_text(json.dumps(what))
    (folder / "turns.toml").write_text(tomli_w.dumps(script))
    (folder / "only_their_metrics.py").write_text(ONLY_THEIR_METRICS)
    command = [sys.executable, "-m", "donegate", "live", "task.json", "--agent", "script:turns.toml", "--out", out]
    command += ["--server", machine.url, "--reset-command", RESET_COMMAND, "--done-gate", "--done-gate-side-effects"]
    command += ["--evaluators", evaluators, "--plugin", "only_their_metrics"]
    subprocess.run(command, cwd=folder, env=os.environ | {"DONEGATE_CACHE_DIR": str(folder / "cache")})
    return json.loads(result.read_text()) if (result := out / what["id"] / "1/result.json").exists() else {}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("evaluators", metavar="PYTHON", help="the Python that has desktop-env")
    options, targets = parser.parse_args(), Targets()
    if missing := [name for name in ("soffice", "Xvfb", "bwrap", options.evaluators) if not shutil.which(name)]:
        sys.exit(f"These programs were not found: {', '.join(missing)}")
    python = os.path.abspath(shutil.which(options.evaluators))
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    runs = Path(tempfile.mkdtemp(prefix="donegate-office-"))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        files = {"profile": profile(), "letter.docx": letter()}
        files |= {"order.xlsx": workbook(folder, "", ""), "totals.xlsx": workbook(folder, 12, 10)}
        app = flask().Flask("files")
        app.add_url_rule("/<name>", "file", lambda name: files[name])
        with serving(app) as url:
            for what, turns in (in_writer(url), in_calc(url)):
                (home := folder / f"home-{what['id']}").mkdir()
                with Machine(home) as machine:
                    result = run(what, turns, machine, python, folder, runs / what["id"])
                story = [*(one["decision"] for one in result.get("gate", ())), result.get("outcome", "no result")]
                targets.check(story == ["refused", "accepted", "passed"], f"{what['id']}: {', '.join(story)}")
    targets.exit()


if __name__ == "__main__":
    main()
