"""`donegate check`, and known failures."""

import json
import sys

import pytest

from donegate.cli.check import check
from tests.support import program

OLD = {"test_old.py": "def test_old():\n    assert False\n"}
PYTEST = f"{sys.executable} -m pytest -q -p no:xdist"


@pytest.fixture
def repo(repo, monkeypatch):
    monkeypatch.chdir(repo.folder)
    repo.write(OLD)
    repo.settle(f'gate = "{PYTEST}"')
    return repo


def test_known_failures_do_not_block_and_new_ones_do(repo, capsys):
    assert (check(), check(record_baseline=True), check()) == (1, 0, 0)
    repo.prompt()
    repo.mend()
    assert repo.receipt() == "donegate: 2 passed, 1 old failure (test_old.py::test_old)"
    repo.spoil()
    assert "exit code 1: test_calc.py::Calc::test_adds\n" in repo.stop()["reason"]
    capsys.readouterr()
    assert check(json=True) == 1
    assert json.loads(capsys.readouterr().out)["reason"].endswith("test_calc.py::Calc::test_adds")


def test_recording_says_so_when_nothing_fails_any_more(repo, capsys):
    check(record_baseline=True)
    repo.write({"test_old.py": "def test_old(): pass"})
    capsys.readouterr()
    assert check(record_baseline=True) == 0
    assert "has 0 known failures, recorded in donegate-baseline.json" in capsys.readouterr().out
    assert "test_old" not in (repo.folder / "donegate-baseline.json").read_text()


@pytest.mark.parametrize(
    "after", ["import os\ndef test_z(): os._exit(1)", "import pytest\ndef test_z(): pytest.exit('')"]
)
def test_they_excuse_no_run_that_broke_off(repo, after):
    check(record_baseline=True)
    repo.write({"test_z.py": after})
    assert (check(), check(record_baseline=True)) == (1, 1)
    assert "test_old" in (repo.folder / "donegate-baseline.json").read_text()


@pytest.mark.parametrize("command", [f"{PYTEST} -x", f"{PYTEST} && ./more.sh", f"{PYTEST} && mypy .", "false"])
def test_what_would_hide_new_failures_is_not_recorded(repo, command):
    repo.write({"test_z.py": "def test_z(): pass"})
    repo.settle(f'gate = "{command}"')
    assert (check(record_baseline=True), check()) == (1, 1)


def test_exit_codes(repo, cli):
    repo.settle('gate = ["true", "no-such-runner"]')
    assert check() == 3
    repo.settle('gate = ["false", "no-such-runner"]')
    assert check() == 1
    assert cli("check").returncode == 2


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("make test", {"Makefile": "test:\n\t{first}\n\t{then}\n"}),
        ("sh all.sh", {"all.sh": "set -e\n{first}\n{then}\n"}),
        ("npm test", {"package.json": '{{"scripts": {{"test": "{first}", "posttest": "{then}"}}}}'}),
    ],
)
@pytest.mark.parametrize(("then", "exit_code"), [("python3 more.py", 1), ("echo done", 0)])
def test_a_later_step_is_seen_behind_a_script(repo, command, files, then, exit_code):
    program(command.split()[0])
    repo.write({name: text.format(first=PYTEST, then=then) for name, text in files.items()})
    repo.settle(f'gate = "{command}"')
    assert check(record_baseline=True) == exit_code


def test_a_letter_that_the_locale_lacks_fails_no_check(write, cli):
    write({"donegate.toml": 'gate = "echo é"'})
    done = cli("check", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout) == (0, "passed `echo \\xe9` passed.\n")
