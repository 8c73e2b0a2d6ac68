"""The examples for people who write and run evals, run as written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from donegate import load_tasks
from donegate.agents.scripted import ScriptedAgent
from tests.support.manual import PAGES, examples, executed


def test_the_guide(tmp_path):
    """All but the last section, which needs a model. To save time there is no isolation and no second `validate`."""
    *steps, _ = re.findall(r"(?ms)^```sh\n(.*?)^```$", PAGES["docs/guides/evals.md"])
    script = re.sub(r"(?m)^donegate (run|validate) .*", r"\g<0> --sandbox local", "".join(steps))
    script = "# donegate validate".join(script.rsplit("donegate validate", 1))
    env = os.environ | {"COLUMNS": "110", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    printed = (line.rstrip() for line in done.stdout.splitlines())
    shown = [line for line in examples("docs/guides/evals.md", "text").splitlines() if line and "1 sound" not in line]
    assert [line for line in shown if line not in printed] == [], done.stdout + done.stderr
    assert (tmp_path / "hasty.html").exists()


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
    options = ["--donegate-agent", agent, "--donegate-option", "sandbox=local", "--basetemp", folder / "temp"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "donegate.pytest_plugin"}
    command = [sys.executable, "-m", "pytest", *options]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert " 1 passed" in done.stdout


def test_files_that_users_write(write):
    expecting = f'instruction = "a"\nsetup = "true"\n{examples("docs/reference/expectations.md", "toml")}'
    whole_tasks = re.split(r"(?m)^(?=instruction =)", examples("docs/reference/tasks.md", "toml"))[1:]
    files = {f"{number}/eval.toml": text for number, text in enumerate([*whole_tasks, expecting])}
    folder = write(files | {"script.toml": examples("docs/reference/agents.md", "toml")})
    assert [len(task.expectations) for task in load_tasks(folder)] == [1, 1, 1, 4]
    assert len(ScriptedAgent.from_file(folder / "script.toml").turns) == 2
