"""The examples for people who write and run evals, run as written."""

import json
import re
import subprocess
import sys

import pytest

from donegate import load_tasks
from donegate.agents.scripted import ScriptedAgent
from tests.support.manual import commands_in, examples, executed


@pytest.mark.parametrize(
    ("page", "beginnings"),
    [
        ("docs/reference/suites.md", ["run error-recovery/"]),
        ("docs/reference/validate.md", ["new", "validate evals"]),
    ],
)
def test_commands_that_need_no_model(cli, with_bubblewrap, page, beginnings):
    chosen = [words for words in commands_in(page) if " ".join(words).startswith(tuple(beginnings))]
    assert len(chosen) >= len(beginnings)
    for words in chosen:
        assert (done := cli(*words)).returncode == 0, done.stdout + done.stderr


def test_a_run_from_python(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    executed("docs/reference/runs.md")
    assert capsys.readouterr().out == "1.0 0.0\n"


def test_an_agent_of_your_own(cli, write):
    write({"my_agent.py": examples("docs/reference/agents.md", "python")})
    task = "error-recovery/python-off-by-one"
    done = cli("run", task, "--agent", "python:my_agent:MyAgent", "--sandbox", "local", "--json")
    assert json.loads(done.stdout)["trials"][0]["ended"] == "gave_up"


def test_an_eval_in_pytest(write, script):
    folder = write({"test_eval.py": examples("docs/reference/expectations.md", "python")})
    agent = script("sed -i.old s/prnt/print/ hello.py")
    options = ["--donegate-agent", agent, "--donegate-option", "sandbox=local"]
    done = subprocess.run([sys.executable, "-m", "pytest", *options], cwd=folder, capture_output=True, text=True)
    assert " 1 passed" in done.stdout


def test_files_that_users_write(write):
    expecting = f'instruction = "a"\nsetup = "true"\n{examples("docs/reference/expectations.md", "toml")}'
    whole_tasks = re.split(r"(?m)^(?=instruction =)", examples("docs/reference/tasks.md", "toml"))[1:]
    files = {f"{number}/eval.toml": text for number, text in enumerate([*whole_tasks, expecting])}
    folder = write(files | {"script.toml": examples("docs/reference/agents.md", "toml")})
    assert [len(task.expectations) for task in load_tasks(folder)] == [1, 1, 1, 4]
    assert len(ScriptedAgent.from_file(folder / "script.toml").turns) == 2
