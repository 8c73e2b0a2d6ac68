"""What must hold of the stored files of every release."""

import json
import shutil
import subprocess

from donegate.runs.folder import Run


def holds(new, old):
    """`new` may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def assert_opens_whole(cli, folder, counts):
    report = json.loads(cli("report", folder, "--json", "--html=a.html", "--markdown=a.md", "--junit=a.xml").stdout)
    assert tuple(report["summary"][key] for key in ("passed", "failed", "errors")) == counts
    written = [json.loads(file.read_text()) for file in sorted(folder.glob("*/*/result.json"))]
    assert holds(sorted(report["trials"], key=lambda trial: (trial["task"], trial["trial"])), written)
    run = Run.open(folder)
    assert holds(json.loads(run.manifest.model_dump_json()), json.loads((folder / "run.json").read_text()))
    assert [run.trajectory(result).agent_steps for result in run.trials] == [result.steps for result in run.trials]


def assert_project_works(cli, write, tmp_path):
    shutil.copytree(tmp_path / "project", tmp_path, dirs_exist_ok=True)
    test = "import unittest\nclass Old(unittest.TestCase):\n    def test_known(self): self.fail()\n"
    write({"test_old.py": test, ".claude/settings.json": (tmp_path / "claude-settings.json").read_text()})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert "1 known failure" in cli("check").stdout
    assert json.loads(cli("hook", "status", "claude-code", "--json").stdout)["hooks"][0]["installed"]
    assert "Took the hook out" in cli("hook", "uninstall", "claude-code").stdout
