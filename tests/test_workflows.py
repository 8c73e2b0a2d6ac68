"""The workflows in docs/ci.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from donegate.sandboxes.bubblewrap.program import remedy
from tests.support import ROOT, program

WORKFLOWS = dict(re.findall(r"(?s)```yaml\n# \.github/workflows/(\S+)\n(.*?)```", (ROOT / "docs/ci.md").read_text()))

each_workflow = pytest.mark.parametrize("name", ["nightly.yml", "evals.yml"])


def lint(text):
    return subprocess.run([program("actionlint"), "-"], input=text, capture_output=True, text=True)


@each_workflow
def test_actionlint_accepts_it(name):
    done = lint(WORKFLOWS[name])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "canceled" in lint(WORKFLOWS[name].replace("cancelled()", "canceled()")).stdout


@each_workflow
def test_it_has_the_apparmor_remedy(name, write):
    _, *commands = remedy("/usr/bin/bwrap", write({"switch": "1"}) / "switch").splitlines()
    assert commands
    assert [command for command in commands if command not in WORKFLOWS[name]] == []


@pytest.mark.parametrize(("name", "said"), [("nightly.yml", "| week of |"), ("evals.yml", "between base and new")])
def test_its_commands_work(name, said, write, with_bubblewrap):
    folder = write(
        {"evals/t/eval.toml": 'instruction = "Rest."\ngate = "true"', "prompt.md": "A", "base/prompt.md": "B"}
    )
    commands = re.findall(r"(?m)^ +(?:run: )?((?:donegate|cat) .*)", WORKFLOWS[name])
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "AGENT": "noop", "MODEL": "none", "GITHUB_STEP_SUMMARY": "summary.md"}
    done = subprocess.run(["bash", "-ec", "\n".join(commands)], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert said in (folder / "summary.md").read_text()
