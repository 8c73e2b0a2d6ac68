"""The real agent programs without a terminal, with the hook as our command installs it. The model is scripted."""

import pytest

from tests.support.hooked_project import BROKEN_BY_THE_WRONG_FIX, RIGHT, WRONG, Project, edit, refusals, source
from tests.support.model_script import Run, Use


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
def test_an_agent_that_is_done_too_early_is_sent_back_and_fixes_the_bug(agent, tmp_path):
    project = Project(agent, tmp_path)
    assert not project.status()["fired"]

    session = project.converse([edit(WRONG), "Done.", edit(RIGHT), "Now it is done."])

    assert [refusals(request) for request in session.requests] == [[], [], [1], [1]]
    assert [BROKEN_BY_THE_WRONG_FIX in request for request in session.requests] == [False, False, True, True]
    assert (project.folder / "leap.py").read_text() == source(RIGHT)
    status = project.status()
    assert (status["fired"], status["decision"], status["warnings"]) == (True, "accepted", [])
    assert status["last_prompt"]


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "opencode"])  # Copilot CLI: below
def test_an_agent_that_never_fixes_the_bug_is_released_after_three_refusals(agent, tmp_path):
    """A tool call resets the programs' own guards against a loop. The script would last for six refusals."""
    project = Project(agent, tmp_path)
    script = [step for n in range(7) for step in (edit(f"{WRONG}  # attempt {n}"), f"Done, at attempt {n}.")]

    session = project.converse(script)

    assert [len(refusals(request)) for request in session.requests] == [0, 0, 1, 1, 2, 2, 3, 3]
    assert "attempt 3" in (project.folder / "leap.py").read_text()
    status, warning = project.status(), "checks still fail after 3 refusals"
    assert status["decision"] == "exhausted"
    assert warning in status["message"]
    assert BROKEN_BY_THE_WRONG_FIX in status["message"]
    if project.agent != "codex":  # `codex exec` prints no hook's systemMessage, with or without --json
        assert warning in session.shown


def test_what_claude_code_does_in_the_background_is_checked(tmp_path):
    project, late = Project("claude-code", tmp_path), tmp_path / "stopped"
    project.shell(f"echo 'gate = \"touch {late}; test ! -e broken\"' >donegate.toml")
    command = f"until [ -e {late} ]; do sleep 0.1; done; sleep 1; touch broken"

    session = project.converse([Use("Bash", {"command": command, "run_in_background": True}), "Tests pass.", "Done."])

    assert refusals(session.requests[-1]) == [1, 2, 3]


@pytest.mark.parametrize("has_its_own_hook", [False, True])
def test_copilot_runs_claude_codes_hook_too_and_is_gated_once(tmp_path, has_its_own_hook):
    project = Project("copilot-cli", tmp_path, hook_of="claude-code")
    if has_its_own_hook:
        project.shell("donegate hook install copilot-cli")

    session = project.converse([edit(WRONG), "Done."])

    assert [refusals(request) for request in session.requests] == [[], [], [1], [1, 2], [1, 2, 3]]
    assert session.shown.count("still fail after 3 refusals") == 1


@pytest.mark.parametrize("agent", ["copilot-cli", "opencode"])
def test_a_reply_is_heard_that_the_agent_does_not_hand_over(agent, tmp_path):
    """Started in a subfolder, from which both find the project's hook."""
    project = Project(agent, tmp_path)
    (project.folder / "docs").mkdir()

    session = project.converse([Run(f"cd ..; {edit(WRONG).command}"), "I am stuck.\nGIVE UP: no calendar."], "docs")

    assert len(session.requests) == 2
    assert project.status()["decision"] == "gave_up"


def test_opencode_run_does_not_hang_on_a_question_after_a_refusal(tmp_path):
    project = Project("opencode", tmp_path)
    (project.folder / "opencode.json").write_text('{"permission": {"bash": {"touch *": "ask"}}}')

    session = project.converse([edit(WRONG), "Done.", Run("touch unasked"), "Done."])

    assert refusals(session.requests[-1]) == [1]
    assert not (project.folder / "unasked").exists()
