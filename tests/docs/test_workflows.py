"""The workflows in the manual, the action, and the hook for pre-commit."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from donegate.sandboxes.bubblewrap.program import remedy
from tests.support import ROOT, program
from tests.support.manual import PAGES

TEXT = PAGES["docs/reference/ci.md"] + PAGES["docs/guides/pull-requests.md"]
WORKFLOWS = dict(re.findall(r"(?s)```yaml\n# \.github/workflows/(\S+)\n(.*?)```", TEXT))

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


def test_the_workflow_for_pull_requests_fits_the_action(write):
    def said(workflow):
        files = {
            ".github/workflows/a.yml": workflow,
            ".git/HEAD": "",
            "own/action.yml": (ROOT / "action.yml").read_text(),
        }
        return subprocess.run([program("actionlint")], cwd=write(files), capture_output=True, text=True)

    workflow = WORKFLOWS["donegate.yml"].replace("OWNER/donegate@COMMIT", "./own")
    assert (done := said(workflow)).returncode == 0, done.stdout + done.stderr
    assert "is not defined in action" in said(workflow.replace("strict:", "stern:")).stdout
    assert [word for word in ("secrets", "write", "pull_request_target") if word in workflow] == []


def shell(folder, code, env=()):
    person = {f"GIT_{role}_{key}": "a" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    env = os.environ | person | {"PIP_COMPILE": "false"} | dict(env)  # most of an install is never loaded
    return subprocess.run(["bash", "-ec", code], cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture
def release(tmp_path):
    """donegate as GitHub or pre-commit would fetch it, with what is not committed yet."""
    folder = tmp_path / "release"
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    shell(folder, "git init -q; git add -A; git commit -qm release").check_returncode()
    return folder


@pytest.fixture
def project(write):
    """Its check needs the `python3` that is on the PATH, since donegate's own has no pytest."""
    gate = "python3 -m pytest -q -p no:donegate"  # a stand-in for donegate would break its plugin
    files = {"donegate.toml": f'gate = "{gate}"', "calc.py": "ONE = 1\n", ".gitignore": "__pycache__\n"}
    folder = write(files | {"test_calc.py": "import calc\ndef test_one(): assert calc.ONE == 1\n"}, "project")
    shell(folder, "git init -qb main; git add -A; git commit -qm start; git checkout -qb work").check_returncode()
    return folder


def test_the_actions_scripts(release, project, tmp_path):
    install, judge = (step["run"] for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1:])
    env = {"PYTHON": sys.executable, "RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": release, "GITHUB_ACTIONS": "true"}
    env |= {"GITHUB_STEP_SUMMARY": (summary := tmp_path / "summary.md"), "DONEGATE_BASE": "main"}
    stand_ins = "for name in pip venv donegate; do echo 'if __name__ == \"__main__\": exit(9)' >$name.py; done"
    assert (done := shell(project, f"{stand_ins}\n{install}", env)).returncode == 0, done.stderr

    shell(project, "echo 'def two(): return 2' >>calc.py")
    lenient, strict = (shell(project, judge, env | {"DONEGATE_STRICT": word}) for word in ("false", "true"))
    assert (lenient.returncode, strict.returncode) == (0, 1), lenient.stdout + lenient.stderr
    assert "::error file=calc.py,line=2," in strict.stdout
    assert re.findall(r"### donegate: (\w+)", summary.read_text()) == ["passed", "failed"]


def test_the_hook_for_pre_commit(release, project, tmp_path):
    [settings] = re.findall(r"(?s)```yaml\n# \.pre-commit-config\.yaml\n(.*?)```", TEXT)
    settings = settings.replace("https://github.com/OWNER/donegate", str(release))
    (project / ".pre-commit-config.yaml").write_text(
        settings.replace("COMMIT", shell(release, "git rev-parse HEAD").stdout)
    )
    env = {"PRE_COMMIT_HOME": tmp_path / "home"}
    first = shell(project, f"{sys.executable} -m pre_commit install; git add -A; git commit -m hook", env)
    assert (first.returncode, "1 passed" in first.stderr) == (0, True), first.stderr

    broken = shell(project, "echo 'ONE = 2' >calc.py; git commit -am two", env)
    assert (broken.returncode, "broken: test_calc.py::test_one" in broken.stderr) == (1, True), broken.stderr
    assert shell(project, "git status --porcelain").stdout == " M calc.py\n"
