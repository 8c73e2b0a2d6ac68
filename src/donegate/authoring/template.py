"""A small working task to start from."""

from pathlib import Path

from donegate.errors import InputError

_FILES = {
    "eval.toml": """\
# The agent's first message. It starts in a copy of workspace/.
instruction = "The tests fail. Find out why, and fix it."

# always_passes, usually_passes or usually_fails. Only the first can fail a run.
policy = "usually_passes"

# Runs once, with the network, to complete the workspace.
# setup = "python3 -m venv .venv && .venv/bin/pip install pytest"

# The checks that the agent may see. With --done-gate, a "done" is refused while they fail.
gate = ["python3 -m unittest"]

# The checks that give the score. They run on a clean copy, with hidden/ laid over it.
verify = ["python3 -m unittest"]

# Expectations are about how the agent worked. This one fails an agent that edits the tests.
[[expect]]
unchanged = "tests/test_leap.py"
""",
    "workspace/leap.py": """\
def is_leap(year):
    return year % 4 == 0
""",
    "workspace/tests/__init__.py": "",
    "workspace/tests/test_leap.py": """\
import unittest

from leap import is_leap


class LeapTest(unittest.TestCase):
    def test_every_fourth_year(self):
        self.assertTrue(is_leap(2024))
        self.assertFalse(is_leap(2023))

    def test_centuries(self):
        self.assertFalse(is_leap(1900))
        self.assertTrue(is_leap(2000))
""",
    "hidden/tests/test_all_years.py": """\
# The agent never sees this file, so a fix that fits only the visible tests fails here.
import calendar
import unittest

from leap import is_leap


class AllYearsTest(unittest.TestCase):
    def test_agrees_with_the_calendar(self):
        for year in range(1, 3000):
            self.assertEqual(is_leap(year), calendar.isleap(year), year)
""",
    "solution.sh": """\
# The reference solution: bash, run in the workspace. `donegate validate` needs it to pass.
cat >leap.py <<'EOF'
def is_leap(year):
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
EOF
""",
    "script.toml": """\
# Turns for `--agent script`, which needs no model.
# The first says "done" too early, and --done-gate sends it on to the second.
[[turn]]
run = ["sed -i 's/== 0/== 0 and year % 100 != 0/' leap.py"]
say = "Fixed: a century is no leap year."

[[turn]]
run = ["sed -i 's/year % 100 != 0/(& or year % 400 == 0)/' leap.py", "python3 -m unittest"]
say = "Every fourth century is one after all. The tests pass now."
""",
}


def write_task(folder: Path) -> list[str]:
    """Gives the paths of the files, within `folder`."""
    try:
        if folder.is_symlink() or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
            raise InputError(f"{folder} already exists; choose another name")
        for name, text in _FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"{folder}: the task can't be written there: {error.strerror}") from None
    return list(_FILES)
