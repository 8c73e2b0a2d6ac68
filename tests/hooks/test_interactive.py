"""The real Claude Code and OpenCode at a terminal, as their users see them. The model is scripted."""

import time

import pytest

from tests.support import program
from tests.support.hooked_project import BROKEN_BY_THE_WRONG_FIX, RIGHT, WRONG, Project, edit, refusals
from tests.support.model_script import Run, Use

OLD_FAILURE = "test_a_century_does_not_leap"
RECEIPT = r"donegate: 2 passed"


@pytest.fixture(autouse=True)
def _tmux():
    program("tmux")


def a_day_with_claude_code(terminal):
    terminal.wait_for("Yes, I trust this folder")
    time.sleep(1)  # it drops keys that come too soon to have been meant for the question
    terminal.press("Down")
    terminal.wait_for("❯ .*Yes, I trust")  # noqa: RUF001
    terminal.press("Enter")
    terminal.wait_for("accept edits on")

    terminal.write("Add a comment.")
    terminal.wait_for(rf"(?s)it failed before my comment.*Stop says:.*{OLD_FAILURE}")

    terminal.write("Generate the fix.")
    terminal.wait_for(r"(?s)Waiting for the generator\..*for \d+[ms]")  # how long the turn took, so it has ended
    (terminal.project.parent / "generator may end").touch()
    terminal.wait_for(RECEIPT)

    terminal.press("BTab")
    terminal.wait_for("plan mode on")
    (terminal.project / "leap.py").write_text("broken by the user")
    terminal.write("Plan the next step.")
    return terminal.wait_for(r"(?s)My plan.*for \d+[ms]")


def test_claude_code_through_an_old_failure_a_wait_a_refusal_a_receipt_and_a_plan(tmp_path):
    project = Project("claude-code", tmp_path)
    generator = "until [ -e '../generator may end' ]; do sleep 0.1; done"
    script = [
        Run("echo '# Leap years.' >> leap.py"),
        "I added it.",
        "LEFT FAILING: it failed before my comment.",
        edit(WRONG),
        Use("Bash", {"command": generator, "run_in_background": True}),
        "Waiting for the generator.",
        "The generator has ended, so I am done.",
        edit(RIGHT),
        "Now it is done.",
        "My plan: nothing is left to do, as all tests pass.",
    ]

    screen, requests = project.at_a_terminal(script, a_day_with_claude_code)

    # The script's steps come in order, so a refusal more or less would shift these.
    told = [request.count("Not done yet") for request in requests]
    assert [number for number in range(1, len(told)) if told[number] > told[number - 1]] == [2, 7]
    assert OLD_FAILURE in requests[2]
    assert "LEFT FAILING:" in requests[2]
    assert (len(requests), refusals(requests[-1])) == (len(script), [1])
    assert [BROKEN_BY_THE_WRONG_FIX in request for request in requests[6:8]] == [False, True]
    assert "Not done yet (override 1 of 3)" in screen.partition("The generator has ended")[2]


def a_prompt_to_opencode(terminal):
    terminal.wait_for("Ask anything")
    terminal.write("Fix the leap years.")
    return terminal.wait_for(RECEIPT)


def test_opencode_through_a_refusal_and_a_receipt(tmp_path):
    project = Project("opencode", tmp_path)

    screen, requests = project.at_a_terminal([edit(WRONG), "Done.", edit(RIGHT), "Now done."], a_prompt_to_opencode)

    assert [refusals(request) for request in requests] == [[], [], [1], [1]]
    assert BROKEN_BY_THE_WRONG_FIX in screen
