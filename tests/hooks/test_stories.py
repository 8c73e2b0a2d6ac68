"""Whole conversations: those of the acceptance script, and the one in the manual."""

import subprocess
import sys

from tests.hooks.conftest import TESTS
from tests.support import shared
from tests.support.manual import examples


def test_every_conversation_is_right():
    command = [sys.executable, "-B", shared("acceptance/hook_stories.py"), shared("corpus/hooks/stories.toml")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_manuals_walk_through(repo):
    refusal = examples("docs/reference/hooks.md", "text").strip()
    [receipt] = [line for line in examples("docs/guides/coding.md", "text").splitlines() if " passed" in line]
    repo.write({"test_calc.py": TESTS.replace("test_adds", "test_add")})
    repo.settle('gate = "python3 -m unittest"\nproof = "report"')
    repo.prompt()
    repo.spoil()
    assert repo.refusal().startswith(refusal)
    repo.write({"calc.py": "def add(a, b=0):\n    return a + b\n"})
    repo.shell("printf '\\n    def test_more(self):\\n        assert calc.add(1) == 1\\n' >>test_calc.py")
    assert repo.receipt("The tests pass, and there are no type errors.") == receipt
