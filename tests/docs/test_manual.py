"""What holds for every page, and the README and the tutorial as a new user follows them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from donegate.cli import commands
from tests.support import ROOT
from tests.support.manual import PAGES, commands_in, examples


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", PAGES[page]):
        file = (ROOT / page).parent / target if target else ROOT / page
        assert file.exists()
        titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in PAGES["README.md"]] == []


def test_every_command_is_understood():
    """Most need a model, a guest or a cluster to go further."""
    shown = [words for page in PAGES.keys() - {"docs/reference/extending.md"} for words in commands_in(page)]
    assert len(shown) > 20
    for words in shown:
        commands().parse_args(words, exit_on_error=False)


def test_the_readme_shows_the_demos_real_output(cli):
    [demo] = re.findall(r'donegate (run .*) "\$@"', (ROOT / "scripts/demo").read_text())
    printed = iter(cli(*demo.split()).stdout.splitlines())
    assert [line for line in examples("README.md", "text").splitlines() if line not in printed] == []


def test_the_tutorial(tmp_path, with_bubblewrap):
    """All but the install, in one shell. In its samples of output, three dots stand for anything."""
    _, *steps = re.findall(r"(?ms)^```sh\n(.*?)^```$", PAGES["docs/tutorial.md"])
    person = {f"GIT_{role}_{key}": "a" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    env = (
        os.environ | person | {"CLAUDE_PROJECT_DIR": "", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    )
    done = subprocess.run(["bash", "-ec", "".join(steps)], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    printed = iter(done.stdout.splitlines())
    for line in filter(None, examples("docs/tutorial.md", "text").splitlines()):
        pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
        assert any(re.fullmatch(pattern, one) for one in printed), f"{line} is not in:\n{done.stdout}"
