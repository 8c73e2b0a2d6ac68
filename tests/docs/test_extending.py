"""The package of docs/reference/extending.md, installed by pip and used through the real command."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

import donegate
from tests.support import ROOT
from tests.support.manual import commands_in, examples, executed
from tests.support.rows import GOLD, SETUP, new_row
from tests.support.tasks import CALC, FIX, calc

PAGE = (ROOT / "docs/reference/extending.md").read_text()
FILES = dict(re.findall(r"^```\w+\n# (\S+)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("acme"), tmp_path_factory.mktemp("site")
    for name, text in (FILES | {"acme/__init__.py": ""}).items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)
    install = ["install", "-q", "--no-index", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return site


@pytest.fixture
def with_acme(cli, write, site, tmp_path):
    """Runs a command with the package installed, and with whatever the test puts into `more`."""
    write({"sums.quiz": FILES["sums.quiz"]})
    return lambda command: cli(*shlex.split(command), env={"PYTHONPATH": f"{site}:{tmp_path / 'more'}"})


def trials(done):
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["trials"]


def test_the_examples_use_public_names_alone():
    imports = [line for text in FILES.values() for line in text.splitlines() if re.search(r"\bdonegate\b", line)]
    used = [re.fullmatch(r"from donegate import (.*)", line) for line in imports if "import" in line]
    assert len(used) >= 4
    assert {name for match in used for name in match[1].split(", ")} <= set(donegate.__all__)


def test_the_first_example(with_acme, tmp_path):
    [command] = re.findall(r"^donegate (run sums.*)", PAGE, re.MULTILINE)
    done = with_acme(f"{command} --out out --json")
    assert [(one["task"], one["outcome"]) for one in trials(done)] == [("sums-1", "passed"), ("sums-2", "failed")]
    assert json.loads((tmp_path / "out/run.json").read_text())["sandboxes"] == ["folder"]
    assert "-?\n+42\n" in (tmp_path / "out/sums-1/1/patch.diff").read_text()
    assert "Resuming: 2 of 2" in with_acme(f"{command} --out out").stderr


def test_an_added_format_with_built_in_parts(with_acme, script):
    agent = script("touch stray", "echo 4 >answer.txt")
    [trial] = trials(
        with_acme(f"run sums.quiz --instance-ids sums-2 --agent {agent} --done-gate --sandbox local --json")
    )
    assert [entry["decision"] for entry in trial["gate"]] == ["refused", "accepted"]
    assert [(finding["kind"], finding["path"]) for finding in trial["findings"]] == [("stray_file", "stray")]


def test_a_task_folder_in_an_added_sandbox(with_acme, write, script):
    write(CALC, "calc")
    [trial] = trials(
        with_acme(f"run calc --agent {script('rm test_calc.py', FIX)} --done-gate --sandbox folder --json")
    )
    assert trial["first_claim_score"] == 0
    assert trial["gate"][0]["decision"] == "refused"
    assert "calc: sound" in with_acme("validate calc --sandbox folder --repeats 1").stdout


def test_patches_are_graded_in_an_added_sandbox(with_acme, site, tmp_path, monkeypatch):
    """The rows, the patches and the output are those of the guide to grading, which is thereby tested too."""
    guide = "docs/guides/swebench.md"
    monkeypatch.chdir(tmp_path)
    executed(guide)
    [command] = [words for words in commands_in(guide) if "runs/mine" in words]
    done = with_acme(f"{shlex.join(command)} --sandbox folder")
    _, shown = examples(guide, "text").split("\n\n")
    assert set(shown.splitlines()) <= set((done.stdout + done.stderr).splitlines())
    reward = (
        "import asyncio, donegate.rewards as rewards\n"
        f"print(asyncio.run(rewards.Grader(sandbox='folder').grade({new_row()!r}, {GOLD!r})).score)"
    )
    env = os.environ | {"PYTHONPATH": str(site)}
    assert subprocess.check_output([sys.executable, "-c", reward], env=env, text=True) == "1.0\n"


EXAMINER = """#!/usr/bin/env python3
import sys; sys.path.insert(0, ".")
import calc
tests = {"adds zero": calc.add(0, 0) == 0, "adds two numbers": calc.add(1, 2) == 3}
for test, is_right in tests.items():
    print("right:" if is_right else "wrong:", test)
print(len(tests), "examined,", sum(not is_right for is_right in tests.values()), "wrong")
exit(not all(tests.values()))
"""
INSTALL_EXAMINER = f"mkdir -p .venv/bin; printf %s {shlex.quote(EXAMINER)} >.venv/bin/examiner; chmod +x .venv/bin/*"


def test_a_row_names_an_added_runner(with_acme, write):
    keys = {"log_parser": "examiner", "test_command": "examiner", "setup": SETUP + INSTALL_EXAMINER}
    row = new_row(**keys, problem_statement="Fix add.", FAIL_TO_PASS=["adds two numbers"], PASS_TO_PASS=["adds zero"])
    write({"row.json": json.dumps(row)})
    fixed, unfixed = (
        trials(with_acme(f"run row.json --agent {a} --sandbox folder --json"))[0] for a in ("reference", "noop")
    )
    assert (fixed["score"], unfixed["score"], unfixed["reason"]) == (1, 0, "still failing: adds two numbers")


def test_a_check_runs_an_added_runner(with_acme, write):
    """The check hides its exit code, so the failure is known only from the runner's log."""
    write(calc('gate = "examiner | cat"', f"setup = {json.dumps(INSTALL_EXAMINER)}"), "calc")
    fixed, unfixed = (
        trials(with_acme(f"run calc --agent {a} --sandbox local --json"))[0] for a in ("reference", "noop")
    )
    assert (fixed["score"], unfixed["score"]) == (1, 0)
    assert "adds two numbers" in unfixed["reason"]


def test_faults_are_injected_in_an_added_sandbox(with_acme, write):
    write({"project/a.py": "ONE = 1 == 1\n"})
    check = shlex.quote("python3 -c 'import a; assert a.ONE' && test -d ~/workspace")  # true in this sandbox alone
    assert "Kept 1 of" in with_acme(f"inject project --count 1 --out faults --sandbox folder --check {check}").stdout


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (
            "run sums.quiz --agent noop --sandbox nope",
            "one of auto, docker, podman, bubblewrap, local, folder, not 'nope'",
        ),
        ("inject . --count 1 --out ../faults --check true --sandbox nope", "local, folder, not 'nope'"),
        ("inject . --count 1 --out ../faults --check true --sandbox docker", "--sandbox docker needs an image"),
        ("run sums.quiz --agent xyzzy", "python, script, noop, guesser, reference"),
        ("run sums.quiz --agent gueser:1", "did you mean 'guesser'?"),
        ("run sums.quiz --agent guesser", "donegate: give the guess after a colon"),
        ("run sums.quiz --agent noop:1", "--agent noop takes nothing after a colon"),
        ("run sums.quiz --agent codex:1", "--agent codex takes nothing after a colon"),
        ("run imaged --agent noop --sandbox folder", "--sandbox must be docker or podman or bubblewrap"),
    ],
)
def test_wrong_names(with_acme, write, command, complaint):
    write({"imaged/eval.toml": 'instruction = "a"\ngate = "true"\nimage = "debian"'})
    done = with_acme(command)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr


BROKEN = {
    "more/broken-1.dist-info/METADATA": "Name: broken\nVersion: 1\n",
    "more/broken-1.dist-info/entry_points.txt": """
[donegate.agents]
absent = no_such_module:Agent
garbled = ?!
empty = broken:nothing
crashing = broken:crash
guesser = broken:nothing
noop = no_such_module:Agent
[donegate.sandboxes]
absent = broken:NoSuchName
function = broken:nothing
abstract = donegate:Backend
away = broken:Away
[donegate.runners]
lost = no_such_module:RUNNER
[donegate.tasks]
absent = no_such_module:Format
careless = broken:Careless
""",
    "more/broken.py": """
import donegate
def nothing(options): pass
def crash(options): 1 / 0
class Away(donegate.Backend):
    def problem(self, *, image): return "the service is down"
    async def prepare(self, recipe): pass
class Careless(donegate.TaskFormat):
    def recognises(self, path): return path.suffix == ".careless"
    def load(self, path, options):
        name = path.read_text().split()[0]
        yield donegate.WorkspaceTask(name=name, instruction="a", recipe=donegate.Recipe(), source=path, digest="")
""",
    "lost.json": json.dumps(new_row(log_parser="lost")),
    "empty.careless": "",
    "unjudged.careless": "a",
}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("calc --agent absent", "absent = no_such_module:Agent in donegate.agents: ModuleNotFoundError"),
        ("calc --agent garbled", "garbled = ?! in donegate.agents"),
        ("calc --agent empty", "made None, which has no method start()"),
        ("calc --agent crashing", "crashing = broken:crash in donegate.agents: ZeroDivisionError"),
        ("calc --agent guesser:1", "more than one package adds this name"),
        ("calc --agent noop --sandbox absent", "module 'broken' has no attribute 'NoSuchName'"),
        ("calc --agent noop --sandbox function", "it must be a subclass of donegate.Backend"),
        ("calc --agent noop --sandbox abstract", "abstract = donegate:Backend in donegate.sandboxes: TypeError"),
        ("calc --agent noop --sandbox away", "--sandbox away does not work here: the service is down"),
        ("lost.json --agent noop", "lost = no_such_module:RUNNER in donegate.runners: ModuleNotFoundError"),
        ("empty.careless --agent noop", "careless = broken:Careless in donegate.tasks: IndexError"),
        ("unjudged.careless --agent noop", "must give each task as a WorkspaceTask with a verifier"),
    ],
)
def test_a_broken_part_gives_a_clear_error(with_acme, write, options, complaint):
    write(BROKEN)
    write(CALC, "calc")
    done = with_acme(f"run {options}")
    assert (done.returncode, complaint in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


def test_a_broken_part_does_not_stop_the_others(with_acme, write):
    write(BROKEN)
    write(CALC, "calc")
    unaffected = with_acme("run calc --agent noop --sandbox folder --json")
    assert (trials(unaffected)[0]["outcome"], "absent" in unaffected.stderr) == ("failed", False)
    assert unaffected.stderr.count("without the entry point lost = no_such_module:RUNNER") == 1
    warned = with_acme("run sums.quiz --agent noop --sandbox local --json")
    assert (len(trials(warned)), warned.stderr.count("without the entry point absent = no_such_module:Format")) == (
        2,
        1,
    )
    done = with_acme("doctor --json")
    works = {check["name"]: check["works"] for check in json.loads(done.stdout)["checks"]}
    assert [works[name] for name in ("examiner", "lost")] == [True, False]
    assert [works[name] for name in ("folder", "quiz", "absent", "function", "away")] == [
        True,
        True,
        False,
        False,
        False,
    ]
    assert done.returncode == 0


def test_help_and_built_in_names_do_not_search_for_entry_points():
    code = """
from donegate.cli import main
from donegate.agents import AGENTS
from donegate.runs.settings import Settings
from donegate.sandboxes import SANDBOXES
from donegate.tasks.formats import TASK_FORMATS
main(["run", "--help"]), Settings(sandbox="local"), AGENTS["noop"]
assert not [registry for registry in (AGENTS, SANDBOXES, TASK_FORMATS) if "added" in vars(registry)]
"""
    assert "bubblewrap" in subprocess.check_output([sys.executable, "-c", code], text=True)
