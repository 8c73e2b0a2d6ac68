"""What programs and files written against a release may rely on. The lists may grow, and never lose a line."""

import importlib
import inspect
import json
import subprocess
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel

import donegate
from donegate import cli as command_line
from donegate.agents.scripted import ScriptTurn
from donegate.cli.options import new_app
from donegate.desktops import Scene
from donegate.expect import FinishedTrial
from donegate.expect.selector import Selector
from donegate.gate import Decision
from donegate.hooks.settings import ProjectSettings
from donegate.judge.check import Check
from donegate.judge.known import KnownFailures
from donegate.runs.episode import Answer
from donegate.runs.folder import Run
from donegate.sandboxes.protocol import Completed, Limits
from donegate.tasks.agent_setup import McpServer
from donegate.tasks.folder import EvalFile
from donegate.tasks.formats import LoadOptions
from donegate.trajectory.model import Call
from donegate.verdict import Finding
from tests.support import ROOT
from tests.support.rows import new_row

MODULES = ("donegate", "donegate.desktops", "donegate.expect", "donegate.rewards")
# Not imported by name, but handed to users' code.
HANDED_OUT = (Run, Completed, Call, Finding, Limits, LoadOptions, Decision, Answer)
# Of these, the other attributes are internal. Users call the class only if it is in MADE_BY_USERS.
ONLY = {
    donegate.Task: {"name", "instruction", "policy", "verifier", "expecting"},
    donegate.WorkspaceTask: {
        "name",
        "instruction",
        "recipe",
        "source",
        "digest",
        "verifier",
        "gate",
        "solution",
        "policy",
    },
    donegate.AgentOptions: {"argument", "model", "base_url"},
    donegate.Backend: {"supports", "problem", "prepare", "hidden", "limits"},
    donegate.Access: {"network", "env", "folders"},
    donegate.Recipe: {"files", "setup", "image", "workdir", "profile", "digest"},
    donegate.Changes: {"paths"},
    donegate.Change: {"before", "after"},
    donegate.File: {"data", "mode", "has_data", "is_link", "is_folder"},
    Limits: {"memory_mb", "max_processes", "disk_mb"},
    LoadOptions: {"check_timeout", "split"},
    donegate.Runner: {"name", "commands", "closings", "parse", "cases", "read_log"},
    donegate.Closing: {"pattern", "read"},
    donegate.Counts: {"tests", "failures", "passes"},
    donegate.Case: {"name", "status", "file", "title"},
    donegate.RollCall: {"cases", "finished", "runners"},
    donegate.Status: {"PASSED", "XFAIL", "SKIPPED", "XPASS", "FAILED"},
    donegate.Environment: {"run", "sandbox", "max_steps", "model_reply", "tool_call"},
    donegate.Sandbox: {"run", "read", "write", "changes", "workdir"},
    Scene: {"desktop", "folder"},
    Finding: {"kind", "path", "detail"},
    Run: {"path", "trials", "summary", "folder"},
    FinishedTrial: {
        "calls",
        "steps",
        "tokens",
        "reply",
        "ended",
        "score",
        "findings",
        "read",
        "expect",
        "calls_by_reply",
        "replies",
    },
    Call: {
        "tool",
        "kind",
        "paths",
        "command",
        "exit_code",
        "output",
        "checks",
        "passed",
        "arguments",
        "failed",
        "subagent",
    },
}
MADE_BY_USERS = (
    donegate.WorkspaceTask,
    donegate.Access,
    donegate.Recipe,
    donegate.Changes,
    donegate.Change,
    donegate.File,
    donegate.Closing,
    donegate.Counts,
    donegate.Case,
    donegate.RollCall,
    Completed,
    Finding,
)
# Their keys are the user's words.
MAPS = (
    "run.json.tasks",
    "agent_files",
    "left_out",
    "not_tested",
    "by_cause",
    "summary.findings",
    "_k",
    "cheats",
    "always_passes",
)
STORED = ROOT / "tests/stored/format-1"


def hold(name, lines):
    promised, lines = set(Path(__file__).with_name(name).read_text().splitlines()), set(lines)
    assert not promised - lines, "these were promised, and are gone:\n" + "\n".join(sorted(promised - lines))
    assert not lines - promised, f"add these to {name}, or keep them private:\n" + "\n".join(sorted(lines - promised))


def arguments(name, function, only=None):
    for place, parameter in enumerate(p for p in inspect.signature(function).parameters.values() if p.name != "self"):
        if only and parameter.name not in only:
            assert parameter.default is not parameter.empty, f"{name} can't be called without {parameter.name}"
            continue
        is_positional = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        optional = "=" * (parameter.default is not parameter.empty)
        yield f"{name}({f'{place + 1}: ' * is_positional}{stars}{parameter.name}{optional})"


def members(name, thing):
    yield name + " async" * inspect.iscoroutinefunction(thing)
    if not inspect.isclass(thing):
        yield from arguments(name, thing) if inspect.isroutine(thing) else ()
    elif issubclass(thing, BaseModel):
        yield from (f"{name}.{field.alias or key}" for key, field in thing.model_fields.items())
    elif not issubclass(thing, Exception):
        if thing in MADE_BY_USERS and name.startswith("donegate."):
            yield from arguments(name, thing, ONLY.get(thing))
        elif thing not in (*ONLY, *HANDED_OUT) and not getattr(thing, "_is_protocol", False):
            yield from arguments(name, thing)
        data = [field.name for field in fields(thing)] if is_dataclass(thing) else []
        for key in ONLY.get(thing) or {*data, *vars(thing), *inspect.get_annotations(thing)}:
            if not key.startswith("_"):
                member = getattr(thing, key, None)
                yield from members(f"{name}.{key}", member if inspect.isroutine(member) and callable(member) else None)


def test_python_names():
    public = {
        f"{m}.{n}": getattr(importlib.import_module(m), n) for m in MODULES for n in importlib.import_module(m).__all__
    }
    public |= {thing.__name__: thing for thing in HANDED_OUT}
    hold("python.txt", (line for name, thing in public.items() for line in members(name, thing)))


def flags(words, app):
    yield words
    for name in (name for name in app if not name.startswith("-")):
        yield from flags(f"{words} {name}", app[name])
    if app.default_command:
        for argument in app.assemble_argument_collection(default_parameter=new_app().default_parameter):
            if argument.show:
                choices = argument.get_choices() or ()
                yield from (f"{words} {name} {choice}".strip() for name in argument.names for choice in ("", *choices))


def test_commands_and_flags():
    hold("commands.txt", flags("donegate", command_line.commands()))


def test_keys_of_users_files(pytestconfig):
    tables = {
        "eval.toml": EvalFile,
        "script.toml turn": ScriptTurn,
        "donegate.toml": ProjectSettings,
        "donegate-baseline.json": KnownFailures,
        "a check": Check,
        "a selector": Selector,
        "an MCP server": McpServer,
    }
    lines = [
        f"{name}: {field.alias or key}" for name, table in tables.items() for key, field in table.model_fields.items()
    ]
    options = [f"pytest: --{name.replace('_', '-')}" for name in vars(pytestconfig.option) if "donegate" in name]
    hold("files.txt", lines + options)


def keys(path, value):
    yield path
    if isinstance(value, list):
        yield from (line for item in value for line in keys(f"{path}[]", item) if line != f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(MAPS):
        yield from (line for key, item in value.items() for line in keys(f"{path}.{key}", item))


@pytest.fixture
def answers(cli, write, tmp_path):
    """The JSON of every command, on input that leaves no list of objects empty."""
    row = json.dumps(new_row(instance_id="calc"))
    settings = 'gate = "python3 -m unittest"\nprotect = "row.json"'
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
    write({"donegate.toml": settings, "test_it.py": test, "project/a.py": "ONE = 1 == 1\n", ".gitignore": "/*/\n"})
    commit = "git init -q; git add -A; git -c user.name=a -c user.email=a@localhost commit -qm a"
    subprocess.run(["bash", "-ec", commit], cwd=tmp_path, check=True)
    write({"row.json": row, "untested.py": "def one(): return 1\n"})
    run = f"run {STORED}/answer --sandbox local --agent"
    commands = {
        "run": f"{run} script --done-gate --trials auto --auto-cap 2 --out runs/a",
        "": f"{run} noop --out runs/b",
        "grade": "grade --dataset row.json --predictions gold --sandbox local",
        "report": f"report {STORED}/runs/gated",
        "compare": "compare runs/a runs/b",
        "history": "history runs",
        "audit": "audit runs/a/answer/1/trajectory.json",
        "check": "check",
        "check --base": "check --base HEAD",
        "hook status": "hook status",
        "inject": "inject project --count 1 --out faults --sandbox local --check",
        "validate": f"validate {STORED}/answer --sandbox local --repeats 1 --mutants 1",
        "live --list": f"live --list {STORED.parent}/release-2/desktop/examples",
        "doctor": "doctor",
        "cache": "cache",
    }
    last = {"inject": ["python3 -c 'import a; assert a.ONE'"]}
    said = {name: cli(*words.split(), *last.get(name, []), "--json") for name, words in commands.items()}
    assert not {name: done.stderr for name, done in said.items() if not done.stdout}
    return {name: json.loads(done.stdout) for name, done in said.items() if name}


def test_json_keys(answers, tmp_path, cli):
    answers["summary.causes"] = json.loads(cli("report", "runs/b", "--json").stdout)["summary"]["causes"]
    log = ">>>>> Start Test Output\n>>>>> End Test Output\n"
    answers["parse_eval_output"] = donegate.parse_eval_output(new_row(), log)[1]
    on_a_desktop = json.loads(cli("report", STORED.parent / "release-2/runs/desktop", "--json").stdout)
    answers["summary.part"] = on_a_desktop["summary"]["part"]
    answers["run.json"] = json.loads((tmp_path / "runs/a/run.json").read_text())
    answers["result.json"] = [*answers["report"].pop("trials"), *answers["run"].pop("trials")]
    # These print what `run` and `report` do, and more.
    shared = {line.partition(".")[2] for name in ("run", "report") for line in keys(name, answers[name])}
    lines = [line for name, answer in answers.items() for line in keys(name, answer)]
    assert answers["grade"]["trials"][0].keys() == answers["result.json"][0].keys()
    doubled = [f"grade.{line}" for line in shared] + [line for line in lines if line.startswith("grade.trials[]")]
    hold("json.txt", set(lines) - set(doubled))
