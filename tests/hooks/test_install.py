import json
import os
import shutil
import subprocess

import pytest

from donegate import InputError
from donegate.cli import hook
from donegate.hooks.agents import AGENTS
from donegate.hooks.install import AgentSettings, is_on_the_path

THEIRS = {"thème": "dark", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


@pytest.fixture
def repo(repo, monkeypatch):
    monkeypatch.chdir(repo.folder)
    return repo


def settings(repo, agent):
    return AgentSettings(AGENTS[agent], repo.folder)


@pytest.mark.parametrize("agent", AGENTS)
def test_it_is_safe_to_repeat_and_leaves_nothing_behind(repo, agent):
    before = sorted(repo.folder.iterdir())
    settings(repo, agent).install(100)
    once = settings(repo, agent).path.read_text()
    settings(repo, agent).install(100)
    own = settings(repo, agent)
    assert own.path.read_text() == once
    assert (own.is_installed, own.fits(100), own.fits(101)) == (True, True, False)
    assert str(repo.folder) not in once
    assert [settings(repo, agent).uninstall() for _ in range(2)] == [True, False]
    assert sorted(repo.folder.iterdir()) == before


@pytest.mark.parametrize(
    ("agent", "theirs"),
    [
        ("claude-code", THEIRS),
        ("gemini-cli", THEIRS),
        ("cursor", {"version": 1, "hooks": {"stop": [{"command": "say done"}]}}),
    ],
)
def test_all_else_in_the_file_stays(repo, agent, theirs):
    text = json.dumps(theirs, indent=4, ensure_ascii=False).replace("\n", "\r\n")
    repo.write({AGENTS[agent].settings: text})
    settings(repo, agent).install(100)
    assert "say done" in settings(repo, agent).path.read_text()
    assert settings(repo, agent).uninstall()
    assert settings(repo, agent).path.read_bytes() == text.encode()


def test_cursor_gets_the_layout_of_its_documentation(repo):
    settings(repo, "cursor").install(100)
    written = json.loads((repo.folder / ".cursor/hooks.json").read_text())
    assert (written["version"], list(written["hooks"])) == (1, ["beforeSubmitPrompt", "afterAgentResponse", "stop"])
    [stop] = written["hooks"]["stop"]
    assert (stop["timeout"], stop["loop_limit"], "donegate hook run cursor" in stop["command"]) == (130, None, True)


def test_the_hook_of_the_first_release_is_updated_or_taken_out(repo):
    command = """PATH="$PATH:./.venv/bin" donegate hook run codex || echo '{"systemMessage": "Warning"}'"""
    groups = [{"hooks": [{"type": "command", "command": command, "timeout": 630}]}]
    earlier = {".codex/hooks.json": json.dumps({"hooks": {"UserPromptSubmit": groups, "Stop": groups}}, indent=2)}
    settings(repo, "codex").install(100)
    fresh = json.loads(settings(repo, "codex").path.read_text())

    repo.write(earlier)
    assert settings(repo, "codex").is_installed
    settings(repo, "codex").install(100)
    assert json.loads(settings(repo, "codex").path.read_text()) == fresh
    repo.write(earlier)
    settings(repo, "codex").uninstall()
    assert not (repo.folder / ".codex").exists()


def test_a_plugin_that_the_user_made_their_own_stays(repo):
    settings(repo, "opencode").install(100)
    file = settings(repo, "opencode").path
    file.write_text(theirs := file.read_text().partition("\n")[2])
    for change in (lambda own: own.install(200), AgentSettings.uninstall):
        with pytest.raises(InputError, match="left for you to edit"):
            change(settings(repo, "opencode"))
    assert file.read_text() == theirs


def test_the_time_out_fits_the_checks(repo, capsys):
    hook.install("gemini-cli")
    repo.settle('gate = ["a", "b"]\ncheck_timeout = 1000')
    hook.status("gemini-cli")
    assert "too short" in capsys.readouterr().out
    hook.install("gemini-cli")
    [group] = json.loads((repo.folder / ".gemini/settings.json").read_text())["hooks"]["AfterAgent"]
    assert group["hooks"][0]["timeout"] > 2_000_000  # it counts in milliseconds
    capsys.readouterr()
    hook.status("gemini-cli")
    assert "too short" not in capsys.readouterr().out


@pytest.fixture
def call(repo, tmp_path, monkeypatch):
    """Run an agent's installed command in a folder, with nothing on the PATH but sh and git."""
    (tools := tmp_path / "some tools").mkdir()
    for name in ("sh", "git"):
        (tools / name).symlink_to(shutil.which(name))

    def call(agent, folder, **env):
        settings(repo, agent).install(100)
        [entry] = json.loads(settings(repo, agent).path.read_text())["hooks"]["Stop"]
        command = entry.get("hooks", [entry])[0]["command"]
        with monkeypatch.context() as patch:
            patch.setenv("PATH", str(tools))
            is_found = is_on_the_path(env.get("CLAUDE_PROJECT_DIR", folder))
            done = subprocess.run(command, shell=True, cwd=folder, env=os.environ | env, capture_output=True)
        answer = json.loads(done.stdout)
        assert (done.returncode, is_found) == (0, "found" in answer)
        return answer

    return call


def put_donegate_in(folder, name):
    (program := folder / ".venv/bin/donegate").parent.mkdir(parents=True)
    program.write_text(f"""#!/bin/sh\necho '{{"found": "{name}"}}'""")
    program.chmod(0o755)


@pytest.mark.parametrize(("agent", "field"), [("codex", "systemMessage"), ("copilot-cli", "message")])
def test_a_teammate_without_donegate_gets_a_warning(repo, call, agent, field):
    put_donegate_in(repo.folder.parent, "outside the repository, where anybody may have put it")
    assert "install donegate" in call(agent, repo.folder)[field]


def test_the_nearest_donegate_is_found_from_a_subfolder_and_from_a_worktree(repo, call):
    repo.write({"back end/src/a.py": "", "web/a.js": ""})
    repo.shell("git add -A; git commit -qm more; git worktree add -q --detach '../a worktree'")
    worktree = repo.folder.with_name("a worktree")
    put_donegate_in(repo.folder, "top")
    put_donegate_in(repo.folder / "back end", "back end")
    for checkout in (repo.folder, worktree):
        found = [call("codex", checkout / folder)["found"] for folder in (".", "web", "back end/src")]
        assert found == ["top", "top", "back end"]
    put_donegate_in(worktree, "worktree")
    assert call("codex", worktree / "web")["found"] == "worktree"


def test_claude_code_finds_donegate_after_it_has_left_the_project(repo, call):
    put_donegate_in(repo.folder, "top")
    assert call("claude-code", "/", CLAUDE_PROJECT_DIR=str(repo.folder)) == {"found": "top"}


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
