"""The examples for people who code with an agent, run as written."""

from types import SimpleNamespace

import pytest

from donegate.files import read_toml
from donegate.hooks.settings import ProjectSettings
from tests.support.manual import examples, executed


def test_a_gate_of_your_own(capsys):
    sent, scores = [], iter([(0, "it fails"), (1, "")])
    executed(
        "docs/reference/gate.md", agent=SimpleNamespace(send=sent.append), task="Do it.", run_my_checks=scores.__next__
    )
    assert (len(sent), capsys.readouterr().out) == (2, "accepted\n")


@pytest.mark.parametrize("page", ["docs/guides/coding.md", "docs/reference/hooks.md"])
def test_the_settings_of_a_project(page, write):
    folder = write({"donegate.toml": examples(page, "toml")})
    assert len(read_toml(folder / "donegate.toml", ProjectSettings).gate) == 2
