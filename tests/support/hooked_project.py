"""A project with a bug, and with the hook as our command installs it, for the real agent programs to work in."""

import json
import re

from tests.support.hooked_programs import at_a_terminal, converse, shell
from tests.support.model_script import Run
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
    def __init__(self, agent, tmp_path, hook_of=None):
        self.agent, self.folder, self._home = agent, tmp_path / "project", tmp_path / "home"
        self.folder.mkdir()
        (self.folder / "leap.py").write_text(source(BUGGY))
        (self.folder / "test_leap.py").write_text(TESTS)
        commit = "git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Begin"
        self.shell(f"git init -q && donegate hook install {hook_of or agent} && {commit}")

    def shell(self, command):
        return isolated(self._home, shell, self.folder, command)

    def converse(self, script, subfolder="."):
        return isolated(self._home, converse, self.agent, self.folder / subfolder, PROMPT, script)

    def at_a_terminal(self, script, user):
        """What `user(terminal)` returns, and what the model was sent."""
        return isolated(self._home, at_a_terminal, self.agent, self.folder, script, user)

    def status(self):
        return json.loads(self.shell(f"donegate hook status {self.agent} --json"))["hooks"][0]


def refusals(request):
    return sorted({int(number) for number in re.findall(r"Not done yet \(override (\d+) of 3\)", request)})
