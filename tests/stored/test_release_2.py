"""What the second release wrote, or was given. The files under release-2/ must never be edited."""

import json
import shutil
from pathlib import Path

import pytest

from donegate import load_tasks
from donegate.files import read_toml
from donegate.hooks.settings import ProjectSettings
from tests.support.stored import assert_opens_whole, assert_project_works

GATED = "--done-gate --done-gate-proof --trials 2 --label gated"


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(Path(__file__).with_name("release-2"), tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(("name", "counts"), [("gated", (2, 0, 0)), ("desktop", (1, 1, 0))])
def test_a_run_opens_whole(cli, tmp_path, name, counts):
    assert_opens_whole(cli, tmp_path / "runs" / name, counts)


@pytest.mark.parametrize(
    ("trial", "command"),
    [
        ("gated/double/2", f"run double --agent script {GATED} --sandbox bubblewrap"),
        ("desktop/plain/1", "live desktop/examples --server python:own:Blank --agent noop --no-reset"),
    ],
)
def test_a_task_still_gives_what_it_gave_and_its_run_resumes(cli, tmp_path, with_bubblewrap, trial, command):
    lost = json.loads((file := tmp_path / "runs" / trial / "result.json").read_text())
    file.unlink()
    assert "1 of 2 trials had finished" in cli(*command.split(), "--out", file.parents[2]).stderr
    again = json.loads(file.read_text())
    for key in ("outcome", "score", "first_claim_score", "steps", "expectations"):
        assert again[key] == lost[key]
    assert [one["decision"] for one in again["gate"]] == [one["decision"] for one in lost["gate"]]


def test_a_task_that_sets_up_its_agent(tmp_path):
    [task] = load_tasks(tmp_path / "planning")
    assert (task.agent_setup.approval_mode, list(task.agent_setup.mcp_servers)) == ("plan", ["tickets"])


def test_a_projects_settings_hook_and_known_failures(cli, write, tmp_path):
    settings = read_toml(tmp_path / "project/donegate.toml", ProjectSettings)
    assert (settings.proof, settings.mode) == ("require", "warn")
    assert_project_works(cli, write, tmp_path)
