"""What `donegate hook` tells the user."""

import json
import time

import pytest

from donegate.cli import main
from tests.hooks.conftest import repo as repo


@pytest.fixture
def hook(repo, monkeypatch, capsys):
    def hook(*arguments):
        capsys.readouterr()
        assert main(["hook", *arguments]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(repo.folder)
    return hook


def test_install_tries_the_checks(repo, hook):
    repo.spoil()
    said = hook("install", "codex")
    assert "failed with exit code 1: test_adds" in said
    assert (" s)\n" in said, repo.runs, "git ignores" in said) == (True, 1, False)


def test_install_warns_of_a_file_that_git_ignores(repo, hook):
    repo.write({".gitignore": ".claude/\n"})
    assert "git ignores .claude/settings.json" in hook("install", "claude-code")


def test_it_is_off_from_the_next_prompt_and_for_a_while(repo, hook, monkeypatch):
    repo.prompt()
    repo.spoil()
    hook("off")  # as the agent might
    repo.refusal()
    repo.prompt()
    repo.spoil(1)
    assert "is off until" in repo.receipt()
    hook("on")
    repo.prompt()
    repo.spoil(2)
    repo.refusal()
    hook("off", "--hours", "0.5")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 1801)
    repo.prompt()
    repo.refusal()


@pytest.mark.parametrize("hours", ["0", "nan", "1e9"])
def test_off_takes_a_real_time(hook, hours):
    assert main(["hook", "off", "--hours", hours]) == 2


def test_the_tally(repo, hook):
    hook("install", "claude-code")
    repo.prompt()
    repo.comment()
    repo.receipt()
    for ending in (repo.mend, repo.spoil):
        repo.prompt()
        repo.spoil(1)
        repo.refusal()
        ending()
        repo.receipt("LEFT FAILING: if any.")
    [state] = json.loads(hook("status", "claude-code", "--json"))["hooks"]
    assert {name: count for name, count in state["tally"].items() if count} == {
        "prompts": 3,
        "refused": 2,
        "mended": 1,
        "left_failing": 1,
    }
    assert "sent back for 2:\n      1 then passed\n      1 left failures" in hook("status")
