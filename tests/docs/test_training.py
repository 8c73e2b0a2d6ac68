"""The examples for people who grade SWE-bench or train on it, run as written."""

import subprocess
from types import SimpleNamespace

import pytest

from tests.support.manual import executed
from tests.support.rows import GOLD, SETUP, new_row, remote


@pytest.mark.parametrize("page", ["README.md", "docs/reference/swebench.md"])
def test_the_two_helpers(page, tmp_path):
    def run(command, stdin):
        script = stdin.replace("/testbed", str(tmp_path))
        return subprocess.run(command.split(), input=script, capture_output=True, text=True).stdout

    commit = "git init -q; git add -A; git -c user.name=a -c user.email=a@localhost commit -qm a"
    subprocess.run(["bash", "-ec", f"{SETUP}{commit}; git apply"], input=GOLD, text=True, cwd=tmp_path, check=True)
    assert executed(page, row=new_row(), sandbox=SimpleNamespace(run=run)).solved


def test_rewards(with_bubblewrap):
    """The examples hold their own assertions. Those of the reference page go on from the guide's."""
    guide = executed("docs/guides/training.md")
    names = {"row": guide.row, "rollout": guide.rollout, "open_sandbox": lambda row: remote()}
    assert executed("docs/reference/rewards.md", **names).resolved
