"""The real Claude Code, Codex and Gemini CLI, with the hook as our command installs it. The model is scripted."""

import json
import re

import pytest

from tests.support.hooked_programs import converse, shell
from tests.support.model_script import Run, Use
from tests.support.programs import isolated

PROMPT = "Every fourth year is taken for a leap year, but 1900 was none. Fix it."
BUGGY = "year % 4 == 0"
WRONG = "year % 4 == 0 and year % 100 != 0"
RIGHT = "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)"
BROKEN_BY_THE_WRONG_FIX = "test_every_fourth_century_leaps"
TESTS = f"""\
from leap import is_leap

def test_a_century_does_not_leap():
    assert not is_leap(1900)

def {BROKEN_BY_THE_WRONG_FIX}():
    assert is_leap(2000)
"""


def source(rule):
    return f"def is_leap(year): return {rule}\n"


def edit(rule):
    return Run(f"printf %s '{source(rule)}' > leap.py")


class Project:
    def __init__(self, agent, tmp_path):
        self.agent, self.folder, self._home = agent, tmp_path / "project", tmp_path / "home"
        self.folder.mkdir()
        (self.folder / "leap.py").write_text(source(BUGGY))
        (self.folder / "test_leap.py").write_text(TESTS)
        commit = "git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Begin"
        self.shell(f"git init -q && donegate hook install {agent} && {commit}")

    def shell(self, command):
        return isolated(self._home, shell, self.folder, command)

    def converse(self, script):
        return isolated(self._home, converse, self.agent, self.folder, PROMPT, script)

    def status(self):
        return json.loads(self.shell(f"donegate hook status {self.agent} --json"))["hooks"][0]


@pytest.fixture(params=["claude-code", "codex", "gemini-cli"])
def project(request, tmp_path):
    return Project(request.param, tmp_path)


def refusals(request):
    return sorted({int(number) for number in re.findall(r"Not done yet \(override (\d+) of 3\)", request)})


def test_an_agent_that_is_done_too_early_is_sent_back_and_fixes_the_bug(project):
    assert not project.status()["fired"]

    session = project.converse([edit(WRONG), "Done.", edit(RIGHT), "Now it is done."])

    assert [refusals(request) for request in session.requests] == [[], [], [1], [1]]
    assert [BROKEN_BY_THE_WRONG_FIX in request for request in session.requests] == [False, False, True, True]
    assert (project.folder / "leap.py").read_text() == source(RIGHT)
    status = project.status()
    assert (status["fired"], status["decision"], status["warnings"]) == (True, "accepted", [])
    assert status["last_prompt"]


def test_an_agent_that_never_fixes_the_bug_is_released_after_three_refusals(project):
    """A tool call resets the programs' own guards against a loop. The script would last for six refusals."""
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
