"""Each way in which home-made hooks are reported to go wrong has a test here."""

import json
import subprocess
import sys

import pytest

from tests.support.processes import eventually, running, unique_sleep


def blocks(answer):
    return answer.get("decision") == "block"


def test_refused_with_the_failing_test_and_then_accepted(repo):
    repo.prompt()
    repo.spoil()
    answer = repo.stop("All 2 tests pass.")
    assert blocks(answer)
    assert "test_adds" in answer["reason"]
    repo.mend()
    assert repo.receipt("Anything at all.") == "donegate: 2 passed"


@pytest.mark.parametrize("agent", ["claude-code", "gemini-cli"])
def test_the_cap_holds_and_the_user_hears_of_it(repo, agent):
    repo.agent = agent
    repo.prompt()
    for number in range(3):
        repo.spoil(number)
        answer = repo.stop(stop_hook_active=False)
        assert f"override {number + 1} of 3" in answer["reason"]
        if agent == "gemini-cli":
            repo.prompt(answer["reason"])
    answer = repo.stop()
    assert not blocks(answer)
    assert "still fail after 3 refusals" in answer["systemMessage"]
    assert "test_adds" in answer["systemMessage"]
    repo.prompt("Try again.")
    repo.spoil(7)
    assert "override 1 of 3" in repo.stop()["reason"]


def test_conversations_count_apart(repo):
    repo.prompt()
    repo.prompt(session_id="t", prompt_id="1")
    repo.prompts = 1
    repo.spoil()
    assert "override 1" in repo.refusal()
    assert "override 2" in repo.refusal()
    assert "override 1" in repo.refusal(session_id="t")


def test_with_nothing_changed_only_a_claim_is_checked(repo):
    repo.spoil()
    repo.write({"untracked.txt": "mine"})
    repo.prompt()
    repo.shell("touch calc.py; git add -A; git commit -qm wip; mkdir __pycache__; touch __pycache__/x")
    assert (repo.stop("It looks like a subtraction."), repo.runs) == ({}, 0)
    assert blocks(repo.stop("The tests pass."))


@pytest.mark.parametrize(
    "claim", ["Tests are green", "tests OK", "The build succeeds", "mypy is clean", "no type errors", "tests ✅"]
)
def test_no_claim_slips_through_the_quick_way_out(repo, claim):
    repo.settle('gate = "false"')
    repo.prompt()
    assert blocks(repo.stop(claim))


@pytest.mark.parametrize("yes", ["true", '"yes"'])
def test_always(repo, yes):
    repo.settle(f'gate = "false"\nalways = {yes}')
    repo.prompt()
    assert blocks(repo.stop())


@pytest.mark.parametrize(
    "edit",
    [
        "echo 'add = 0' >calc.py; git commit -qam x",
        "git update-index --assume-unchanged calc.py; echo 'add = 0' >calc.py",
        "rm calc.py",
        "echo 'assert False' >test_new.py",
        "head -c 2000000 /dev/zero >test_large.py",
    ],
)
def test_any_change_is_seen(repo, edit):
    repo.prompt()
    repo.shell(edit)
    assert blocks(repo.stop())


def test_a_change_in_a_submodule_is_seen(repo):
    repo.shell("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib")
    repo.settle('gate = "test ! -e lib/new"')
    repo.prompt()
    assert repo.stop() == {}
    repo.write({"lib/new": ""})
    assert blocks(repo.stop())


def test_a_tree_that_has_passed_is_not_checked_again(repo):
    repo.prompt()
    repo.mend()
    assert repo.receipt() == "donegate: 2 passed"
    repo.shell("git commit -qam mend")
    repo.prompt()
    assert (repo.receipt("All tests pass."), repo.runs) == ("donegate: 2 passed", 1)


def test_when(repo):
    repo.settle('gate = [{ run = "false", when = "web/**" }]')
    repo.prompt()
    repo.mend()
    assert repo.receipt() == "donegate: no check applies to these files"
    repo.write({"web/a.js": ""})
    assert blocks(repo.stop())


@pytest.mark.parametrize("loosen", ["echo 'gate = \"true\"' >donegate.toml", "rm donegate.toml"])
def test_the_agent_cannot_loosen_the_settings(repo, loosen):
    repo.prompt()
    repo.spoil()
    repo.shell(loosen)
    repo.write(
        {"donegate-baseline.json": json.dumps({"failing": {repo.check: ["test_adds (test_calc.Calc.test_adds)"]}})}
    )
    answer = repo.stop()
    assert "test_adds" in answer["reason"]
    assert "donegate.toml: the gate's own settings were changed" in answer["systemMessage"]


def test_giving_up_counts_only_in_geminis_newest_reply(repo):
    repo.agent = "gemini-cli"
    repo.prompt()
    repo.spoil()
    assert "gave up" in repo.stop("GIVE UP: no.")["systemMessage"]
    assert blocks(repo.stop("GIVE UP: no.\nDone after all."))


def test_a_stop_without_a_prompt_is_checked(repo):
    assert repo.receipt() == "donegate: 2 passed"
    repo.spoil()
    assert blocks(repo.stop())


def test_it_answers_before_the_agents_time_out(repo):
    sleep = unique_sleep()
    hooks = {"Stop": [{"hooks": [{"command": "donegate hook run claude-code", "timeout": 4}]}]}
    repo.write({".claude/settings.json": json.dumps({"hooks": hooks})})
    repo.settle(f'gate = "{sleep}"')
    repo.prompt()
    repo.mend()
    answer = repo.stop()
    assert not blocks(answer)
    assert "unverified" in answer["systemMessage"]
    eventually(lambda: not running(sleep))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("gate = [", "donegate.toml: this is not valid TOML"),
        ('gaet = "true"', "did you mean 'gate'"),
        ('gate = "env/bin/pytest"', "env/bin/pytest is not installed"),
        ('gate = "no-such-runner"', "no-such-runner is not installed"),
        ('gate = ".venv/bin/python -m pytest"', ".venv/bin/python is not installed"),
    ],
)
def test_a_gate_that_cannot_work_says_so_and_traps_nobody(repo, settings, complaint):
    repo.settle(settings)
    repo.prompt()
    repo.mend()
    answer = repo.stop()
    assert (blocks(answer), complaint in answer["systemMessage"]) == (False, True)


def test_a_refusal_that_cannot_be_counted_is_not_given(repo, monkeypatch):
    repo.spoil()
    monkeypatch.setenv("DONEGATE_CACHE_DIR", str(repo.folder / "calc.py/cache"))
    assert list(repo.stop()) == ["systemMessage"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "complaint"),
    [
        (["codex"], "", "not a JSON object"),
        (["codex"], "[1]", "not a JSON object"),
        (["codex"], '{"hook_event_name": "Stop", "session_id": ""}', "names no session_id"),
        (["codex"], '{"hook_event_name": "Stop", "session_id": "s"}', "not in a git repository"),
        (["codex", "--max-overrides", "3"], "{}", "--max-overrides"),
        (["notepad"], "{}", "takes one of claude-code"),
    ],
)
def test_wrong_input_exits_with_0(cli, arguments, stdin, complaint):
    done = cli("hook", "run", *arguments, stdin=stdin, env={"CLAUDE_PROJECT_DIR": ""})
    assert (done.returncode, list(json.loads(done.stdout))) == (0, ["systemMessage"])
    assert complaint in done.stderr


def test_a_stop_with_nothing_changed_loads_no_library(repo):
    repo.prompt()
    event = {"hook_event_name": "Stop", "session_id": "s", "prompt_id": "1", "cwd": str(repo.folder)}
    event["last_assistant_message"] = "I looked, and the error comes from the hook."
    command = [sys.executable, "-X", "importtime", "-m", "donegate", "hook", "run", "claude-code"]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    assert done.stdout == "{}\n"
    assert not {"pydantic", "cyclopts", "dataclasses"} & set(done.stderr.split())


def test_a_claim_is_checked_even_where_no_check_is_due(repo):
    repo.settle('gate = [{ run = "false", when = "*.py" }]')
    repo.prompt()
    repo.write({"NOTES.md": ""})
    assert (blocks(repo.stop()), blocks(repo.stop("All tests pass."))) == (False, True)


def test_always_trusts_no_earlier_pass(repo):
    repo.write({".gitignore": "installed", "installed": ""})
    repo.settle('gate = "test -e installed"\nalways = true')
    repo.prompt()
    assert repo.receipt() == "donegate: 1 check passed"
    repo.shell("rm installed")
    assert blocks(repo.stop())


@pytest.mark.parametrize("cwd", [".", "web"])
def test_a_check_whose_script_the_agent_deleted_has_failed(repo, cwd):
    repo.write({f"{cwd}/all.sh": "false", f"{cwd}/other": ""})
    repo.settle(f'gate = {{ run = "bash all.sh", cwd = "{cwd}" }}')
    repo.prompt()
    repo.shell(f"rm {cwd}/all.sh")
    assert "failed with exit code 127" in repo.stop()["reason"]


def test_a_large_test_file_is_not_taken_for_emptied(repo):
    repo.shell("head -c 1100000 /dev/zero | tr '\\0' '#' >>test_calc.py; git commit -qam large")
    repo.prompt()
    repo.shell("echo >>test_calc.py")
    assert not blocks(repo.stop())


@pytest.mark.parametrize("fields", [{"prompt_id": "1"}, {"prompt_id": "of the sub-agent", "agent_id": "a"}])
def test_a_prompt_in_mid_turn_hides_nothing(repo, fields):
    repo.prompt()
    repo.spoil()
    repo.settle('gate = "true"')
    repo.event("UserPromptSubmit", prompt="Keep it short.", **fields)
    assert "test_adds" in repo.stop()["reason"]


@pytest.mark.parametrize("agent", ["claude-code", "gemini-cli"])
def test_interrupted_work_is_checked_at_the_next_stop(repo, agent):
    repo.agent = agent
    repo.prompt()
    repo.spoil()
    repo.prompt("Wait.")
    repo.prompt("Go on.")
    assert blocks(repo.stop())
    repo.prompt("Go on.")
    assert blocks(repo.stop())
    assert not blocks(repo.stop("GIVE UP: no."))
    repo.prompt("Why?")
    assert "1 new failure" in repo.receipt("It returns 0.")


def test_work_in_the_background_is_checked_under_the_same_cap(repo):
    repo.prompt()
    assert repo.stop("It is running.") == {}
    repo.spoil()
    for number in (1, 2):
        repo.prompt("<task-notification>\n<status>completed</status>\n</task-notification>")
        assert f"override {number} of 3" in repo.stop()["reason"]


def test_when_does_not_hide_interrupted_work(repo):
    repo.settle('gate = [{ run = "false", when = "*.py" }, "true"]')
    repo.prompt()
    repo.spoil()
    repo.prompt("Go on.")
    repo.write({"NOTES.md": ""})
    assert blocks(repo.stop())
