"""What the first release wrote, or was given. The files under format-1/ must never be edited."""

import json
import shutil
from pathlib import Path

import pytest

from donegate.verdict import JUDGE_VERSION
from tests.support.stored import assert_opens_whole, assert_project_works


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(("name", "counts"), [("gated", (2, 0, 0)), ("graded", (1, 0, 1)), ("desktop", (0, 1, 0))])
def test_a_run_opens_whole(cli, tmp_path, name, counts):
    assert_opens_whole(cli, tmp_path / "runs" / name, counts)


def test_runs_can_be_compared_and_listed(cli):
    assert cli("compare", "runs/gated", "runs/gated").returncode == 0
    assert "gated" in cli("history", "runs").stdout


def test_the_task_still_gives_what_it_gave_and_its_run_resumes(cli, tmp_path):
    first, second = (tmp_path / f"runs/gated/answer/{number}/result.json" for number in (1, 2))
    kept, lost = first.read_text(), json.loads(second.read_text())
    second.unlink()
    options = "--agent script --done-gate --trials 2 --sandbox local --label gated --out runs/gated"
    done = cli("run", "answer", *options.split())
    assert "1 of 2 trials had finished" in done.stderr
    again = json.loads(second.read_text())
    assert first.read_text() == kept
    assert "1 finished trial was judged by older rules" in done.stderr
    assert again["judge_version"] == JUDGE_VERSION
    report = json.loads(cli("report", "runs/gated", "--json").stdout)
    assert [trial["judge_version"] for trial in report["trials"]] == [1, JUDGE_VERSION]
    assert report["summary"]["judged_by_older_rules"] == 1
    for key in ("outcome", "score", "first_claim_score", "false_done", "steps"):
        assert again[key] == lost[key]
    assert [entry["decision"] for entry in again["gate"]] == ["refused", "accepted"]


def test_a_graded_run_resumes(cli):
    done = cli("grade", "--dataset=rows.jsonl", "--predictions=gold", "--sandbox=local", "--out=runs/graded")
    assert "1 of 2 trials had finished" in done.stderr
    assert "1 finished trial was judged by older rules" in done.stderr  # the error is run again, and does not count
    assert "Resolved 1 of 2" in done.stdout


def test_older_rules_are_told_and_current_ones_are_not(cli):
    command = "run answer --agent script --done-gate --sandbox local --out runs/new"
    cli(*command.split())
    resumed = cli(*command.split())
    assert "Resuming" in resumed.stderr
    assert "rules" not in resumed.stdout + resumed.stderr + cli("compare", "runs/new", "runs/new").stdout
    assert "2 finished trials were judged by older rules" in cli("report", "runs/gated").stdout
    assert "Judged by older rules: runs/gated\n" in cli("history", "runs/new", "runs/gated").stdout
    across = json.loads(cli("compare", "runs/gated", "runs/new", "--json").stdout)["warnings"]
    assert "not all judged by the same rules" in across[0]
    assert across[1].startswith("In gated: 2 finished trials were judged by older rules")
    assert "same rules" not in cli("compare", "runs/gated", "runs/gated").stdout


def test_a_projects_settings_hook_and_known_failures(cli, write, tmp_path):
    assert_project_works(cli, write, tmp_path)
