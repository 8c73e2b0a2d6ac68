import json
import os
import re

import pytest

from tests.support.tasks import CALC, FIX, calc

DEMO = ("run", "error-recovery/python-off-by-one", "--agent", "script", "--done-gate")


def test_the_demo_tells_its_story(cli):
    done = cli(*DEMO)
    assert done.returncode == 0
    assert "scripted" in done.stderr
    assert re.search(r"(?s)Done\..*refused.*test_exactly_full.*sed.*accepted.* 0% +100% +\S+ +100%", done.stdout)


def test_json_alone_goes_to_standard_output(cli, write, tmp_path):
    agent = f"""
class A:
    def start(self, environment):
        self.run = environment.run
        return self

    async def send(self, message):
        print("thinking")
        await self.run({FIX!r})
        return "Done."
"""
    write({"mine.py": agent})
    done = cli("run", write(CALC, "t"), "--agent=python:mine:A", "--sandbox=local", "--json", "--out=out")
    printed = json.loads(done.stdout)
    assert printed["summary"]["pass_rate"] == 1
    assert printed["trials"] == [json.loads((tmp_path / "out/t/1/result.json").read_text())]


@pytest.mark.parametrize(("policy", "exit_code"), [("always_passes", 1), ("usually_passes", 0)])
def test_only_what_had_to_pass_fails_the_command(cli, write, policy, exit_code):
    task = write(calc(f'policy = "{policy}"', 'gate = "false"'), "t")
    assert cli("run", task, "--agent=noop", "--sandbox=local").returncode == exit_code


@pytest.mark.parametrize(
    ("files", "arguments", "complaint"),
    [
        (calc('gaet = "true"'), [], "did you mean 'gate'"),
        (calc('gate = "true"', '[files]\n"../x" = ""'), [], "outside the workspace"),
        (calc(), [], "neither checks nor expectations"),
        (CALC, ["--done-gate", "--done-gate-threshold", "1.5"], "--done-gate-threshold must be from 0 to 1"),
        (CALC, ["--done-gate-treshold", "1"], "--done-gate-treshold"),
        (CALC, ["--trials", "many"], "--trials"),
        (CALC, ["--agent", "builtin", "--model", "m"], "OPENAI_API_KEY"),
        (CALC, ["--agent", "script"], "has no script.toml"),
        (CALC, ["--agent", "nop"], "did you mean 'noop'"),
        (CALC, ["--agent", "python:absent:Agent"], "No module named 'absent'"),
        (CALC, ["error-recovry"], "did you mean 'error-recovery'"),
    ],
)
def test_wrong_input_stops_the_run_before_it_starts(cli, write, tmp_path, files, arguments, complaint):
    agent = [] if "--agent" in arguments else ["--agent=noop"]
    done = cli("run", write(files, "t"), *arguments, *agent, "--sandbox=local", "--out=out")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr
    assert not (tmp_path / "out").exists()


def test_an_agents_text_stays_text(cli, write, script):
    agent = script(("", "[bold red]hi[/x] \x1b]0;title\x07\x1b[2J\x08"))
    done = cli("run", write(CALC, "t"), "--agent", agent, "--sandbox=local")
    assert "[bold red]hi[/x] \\x08" in done.stdout
    assert "\x1b" not in done.stdout


def test_without_an_isolating_sandbox(cli, write, tmp_path):
    broken = write({"bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"}, "bin")
    (broken / "bwrap").chmod(0o755)
    env = {"PATH": f"{broken}:{os.environ['PATH']}"}
    assert "local (no isolation)" in cli(*DEMO, env=env).stderr
    done = cli("run", write(CALC, "t"), "--agent=noop", env=env)
    assert (done.returncode, "--sandbox local" in done.stderr) == (2, True)
    checks = {check["name"]: check for check in json.loads(cli("doctor", "--json", env=env).stdout)["checks"]}
    assert (checks["git"]["works"], checks["bubblewrap"]["works"]) == (True, False)
    assert "Permission denied" in checks["bubblewrap"]["detail"]
