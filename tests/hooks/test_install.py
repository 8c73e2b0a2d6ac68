import json
import subprocess

import pytest

from donegate import InputError
from donegate.cli import hook
from donegate.hooks.agents import AGENTS
from donegate.hooks.starter import starter

THEIRS = {"thème": "dark", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


@pytest.fixture
def repo(repo, monkeypatch):
    monkeypatch.chdir(repo.folder)
    return repo


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("theirs", [None, json.dumps(THEIRS, indent=4, ensure_ascii=False)])
def test_it_is_safe_to_repeat_and_can_be_undone(repo, agent, theirs):
    file = repo.folder / AGENTS[agent].settings
    repo.write({AGENTS[agent].settings: theirs} if theirs else {})
    hook.install(agent)
    once = file.read_text()
    hook.install(agent)
    assert file.read_text() == once
    assert once.count("donegate hook run") == 2
    assert str(repo.folder) not in once
    hook.uninstall(agent)
    assert file.read_text() == theirs if theirs else not file.parent.exists()


def test_the_time_out_fits_the_checks(repo, capsys):
    hook.install("gemini-cli")
    repo.settle('gate = ["a", "b"]\ncheck_timeout = 1000')
    hook.status("gemini-cli")
    assert "too short" in capsys.readouterr().out
    hook.install("gemini-cli")
    [group] = json.loads((repo.folder / ".gemini/settings.json").read_text())["hooks"]["AfterAgent"]
    assert group["hooks"][0]["timeout"] == 2_030_000


def test_a_teammate_without_donegate_gets_a_warning(repo):
    hook.install("codex")
    command = json.loads((repo.folder / ".codex/hooks.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    done = subprocess.run(["/bin/sh", "-c", command], env={"PATH": "/nowhere"}, capture_output=True, check=True)
    assert list(json.loads(done.stdout)) == ["systemMessage"]


@pytest.mark.parametrize("text", ['{"a": 1,}', "// mine\n{}", "[]", '{"hooks": {"Stop": {}}}'])
def test_a_file_that_cannot_be_parsed_is_left_alone(repo, text):
    repo.write({".claude/settings.json": text})
    for command in (hook.install, hook.uninstall):
        with pytest.raises(InputError, match=r"settings\.json: .*left as it is"):
            command("claude-code")
    assert (repo.folder / ".claude/settings.json").read_text() == text


def test_status_tells_whether_it_fired(repo, capsys):
    def status():
        capsys.readouterr()
        hook.status("claude-code", json=True)
        [state] = json.loads(capsys.readouterr().out)["hooks"]
        return state["installed"], state["fired"], state["decision"]

    assert status() == (False, False, None)
    hook.install("claude-code")
    assert status() == (True, False, None)
    repo.prompt()
    repo.spoil()
    repo.stop()
    assert status() == (True, True, "refused")


def test_without_git(cli):
    done = cli("hook", "install", "codex")
    assert (done.returncode, "not in a git repository" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"tests/unit/test_a.py": "", "uv.lock": ""}, ["uv run pytest"]),
        ({"test_a.py": "", "venv/bin/python": ""}, ["venv/bin/python -m pytest"]),
        ({"package.json": '{"scripts": {"test": "jest", "typecheck": "tsc"}}'}, ["npm test", "npm run typecheck"]),
        ({"Cargo.toml": "", "go.mod": "", "Makefile": "test:\n"}, ["cargo test --no-fail-fast", "go test ./..."]),
        ({"Makefile": "all:\ntest: all\n"}, ["make test"]),
    ],
)
def test_the_first_settings(write, files, checks):
    assert f"gate = {json.dumps(checks)}" in starter(write(files))


def test_a_project_without_tests(write):
    with pytest.raises(InputError, match="found no tests"):
        starter(write({"package.json": '{"scripts": {"test": "echo Error: no test specified && exit 1"}}'}))


def test_a_command_of_the_users_that_calls_the_hook_stays(repo):
    theirs = {"hooks": {"Stop": [{"hooks": [{"command": "./notify.sh; donegate hook run codex"}]}]}}
    repo.write({".codex/hooks.json": json.dumps(theirs)})
    hook.install("codex")
    with pytest.raises(InputError, match="left for you to edit"):
        hook.uninstall("codex")
    assert "./notify.sh" in (repo.folder / ".codex/hooks.json").read_text()


def test_one_agents_broken_settings_do_not_hide_the_others(repo, capsys):
    repo.write({".gemini/settings.json": "// mine"})
    hook.install("codex")
    hook.status()
    printed = capsys.readouterr().out
    assert "codex: installed" in printed
    assert "not plain JSON" in printed
