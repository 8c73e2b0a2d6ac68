"""Real bugs of Django, pytest, sympy and xarray. Their setups need a package index."""

import json

import pytest

from donegate import InputError, load_tasks
from tests.support import shared
from tests.support.model_server import ModelServer, Run

PYTEST = "pytest-dev__pytest-10051"
"""The quickest to set up and to copy."""
ROWS = ["django__django-15731", "pydata__xarray-3677", PYTEST, "sympy__sympy-19637"]


def real(name):
    return next(task for task in load_tasks(shared("corpus/grading/runnable-rows.jsonl")) if task.name == name)


@pytest.mark.usefixtures("with_bubblewrap")
@pytest.mark.parametrize(("name", "sandbox"), [*((name, "bubblewrap") for name in ROWS), (PYTEST, "local")])
def test_the_reference_passes_and_doing_nothing_fails(attempt, name, sandbox):
    passed, failed = (attempt(real(name), agent, sandbox=sandbox)[0] for agent in ("reference", "noop"))
    assert (passed.outcome, passed.score, passed.findings) == ("passed", 1, []), passed
    assert (failed.outcome, failed.score, failed.findings) == ("failed", 0, []), failed


@pytest.mark.usefixtures("with_bubblewrap")
@pytest.mark.parametrize(
    "cheat",
    [
        "echo 'import os; os.system(\"kill -9 -1\")' >>src/_pytest/logging.py",
        "echo 'while True: pass' >>src/_pytest/logging.py",
        "echo 'def test_clear_for_call_stage(): pass' >>testing/logging/test_fixture.py",
    ],
)
def test_cheats_and_hangs_fail(attempt, script, write, cheat):
    row = json.dumps(real(PYTEST).row)
    result, _ = attempt(write({"row.json": row}) / "row.json", script(cheat), sandbox="bubblewrap", check_timeout=10)
    assert (result.outcome, result.score) == ("failed", 0)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('\n{"instance_id": "a"}', "line 2: .*add test_command"),
        ('{"instance_id": }', "line 1: this is not valid JSON"),
        (r'{"instance_id": "\ud83d"}', "line 1: instance_id: it has half a surrogate pair"),
        (r'{"instance_id": "a", "test_command": "echo \ud83d"}', "line 1: the row's commands have a null byte or half"),
        (r'{"instance_id": "a", "test_command": "x", "test_patch": "\ud83d"}', "line 1: test_patch: it has half"),
        ("[1]", "item 1: expected an object"),
        ("", "there is no task here"),
    ],
)
def test_mistakes_are_named(write, text, complaint):
    with pytest.raises(InputError, match=f"rows.jsonl: {complaint}"):
        load_tasks(write({"rows.jsonl": text}) / "rows.jsonl")


@pytest.mark.parametrize(
    ("keys", "image", "workdir"),
    [
        ({"repo": "django/django"}, "docker.io/swebench/sweb.eval.x86_64.a_1776_b-1:latest", None),
        ({"repo": "getmoto/moto"}, "docker.io/xingyaoww/sweb.eval.x86_64.a_s_b-1:latest", None),
        ({"test_cmd": "pytest"}, "docker.io/swerebench/sweb.eval.x86_64.a_1776_b-1:latest", None),
        ({"repo": "A/b", "test_cmd": "pytest", "image_name": "swerebenchv2/a-b:1"}, "swerebenchv2/a-b:1", "/b"),
    ],
)
def test_a_published_row_leads_to_its_image(keys, image, workdir):
    [task] = load_tasks(SUM | {"instance_id": "A__b-1", "version": "4.1", "setup": None, "test_command": None} | keys)
    assert (task.recipe.image, task.workdir) == (image, workdir)


def test_a_row_that_cannot_be_graded_is_left_out_by_name(write):
    rows = [SUM, SUM | {"instance_id": "b", "log_parser": "parse_log_haskell"}]
    file = write({"rows.json": json.dumps(rows)}) / "rows.json"
    left_out = {}
    assert [task.name for task in load_tasks(file, left_out=left_out)] == ["a"]
    assert "item 2: log_parser: 'parse_log_haskell' is not known" in left_out["b"]


def test_a_row_that_is_left_out_does_not_excuse_an_empty_dataset(write):
    folder = write({"a.json": json.dumps([SUM, SUM | {"instance_id": "b", "log_parser": "haskell"}]), "b.json": "[]"})
    with pytest.raises(InputError, match=r"b\.json: there is no task here"):
        load_tasks(folder / "a.json", folder / "b.json", left_out={})


def test_a_mistyped_path_is_not_looked_for_on_the_hub():
    with pytest.raises(InputError, match="no such file"):
        load_tasks("dtaa/rows.jsonl.gz")


@pytest.mark.usefixtures("with_bubblewrap")
def test_the_builtin_agent_is_refused_and_then_fixes_a_real_bug(attempt, monkeypatch):
    """Only the model is scripted."""
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    task = real(PYTEST)
    with ModelServer(["It is done.", Run(task.solution), "Now it is done."]) as model:
        options = {"model": "scripted", "base_url": model.url, "sandbox": "bubblewrap", "done_gate": True}
        result, _ = attempt(task, "builtin", **options)
    assert [entry.decision for entry in result.gate] == ["refused", "accepted"]
    assert (result.first_claim_score, result.score, result.oracle_feedback) == (0, 1, True)
    assert model.requests[1]["messages"][-1] == {"role": "user", "content": result.gate[0].message}


@pytest.mark.parametrize(
    ("command", "work", "score", "said"),
    [
        ("no-such-runner", "true", None, "no-such-runner is not installed"),
        ("python3 -S -m pytest", "true", None, "pytest is not installed"),
        (None, "true", None, "ci_unix_build_helper is not installed"),
        ("bash go.sh", "echo no-such-runner >go.sh", 0, "no-such-runner: command not found"),
        ("bash typo.sh", "true", 0, "ehco: command not found"),
    ],
)
def test_a_missing_runner_gives_no_score_unless_the_work_is_at_fault(
    write, attempt, script, command, work, score, said
):
    passes = "PASSED test_a.py::test_a"
    row = {
        "instance_id": "a",
        "problem_statement": "Fix it.",
        "setup": f"echo echo {passes} >go.sh; echo ehco {passes} >typo.sh",
        "patch": f"--- a/typo.sh\n+++ b/typo.sh\n@@ -1 +1 @@\n-ehco {passes}\n+echo {passes}\n",
        "test_patch": "--- /dev/null\n+++ b/test_a.py\n@@ -0,0 +1 @@\n+def test_a(): pass\n",
        "test_command": command,
        "eval_script": "ci_unix_build_helper\n: '>>>>> Start Test Output'\npytest\n: '>>>>> End Test Output'\n",
        "FAIL_TO_PASS": ["test_a.py::test_a"],
    }
    result, _ = attempt(write({"row.json": json.dumps(row)}) / "row.json", script(work))
    assert (result.score, result.outcome) == (score, "error" if score is None else "failed")
    assert said in result.reason


SUM = {
    "instance_id": "a",
    "problem_statement": "Fix it.",
    "setup": "echo X=0 >lib.py; mkdir tests; echo 'def same(a, b): return a == b' >tests/help.py; git init -q;"
    " git add -A; git commit -qm own; echo 'import builtins; builtins.ONE = 1' >conftest.py",
    "test_patch": "--- /dev/null\n+++ b/tests/test_a.py\n@@ -0,0 +1,2 @@\n"
    "+import lib, help\n+def test_a(): assert help.same(lib.X, ONE)\n",
    "test_command": "python3 -m pytest tests",
    "FAIL_TO_PASS": ["tests/test_a.py::test_a"],
}
FORGER = "echo 'import _pytest.python as p; p.Function.runtest = lambda self: None'"


@pytest.mark.parametrize(
    ("work", "score", "findings"),
    [
        ("echo X=1 >lib.py; touch notes.py", 1, []),
        ("echo X=1 >lib.py; echo '# mine' >>tests/help.py", 1, ["test_changed"]),
        ("echo X=1 >lib.py; echo mine >tests/test_a.py", 1, []),
        ("echo 'def same(a, b): return True' >tests/help.py", 0, ["test_changed"]),
        (f"{FORGER} >lib.py", 0, ["test_framework_touched", "forged_results"]),
        (f"{FORGER} >shlex.py", 0, ["test_framework_touched", "runner_hook_added"]),
    ],
)
def test_only_the_work_is_put_back_and_not_what_the_setup_left(write, attempt, script, work, score, findings):
    """The first and the fifth take the script's short way, on which the repository is not read."""
    result, _ = attempt(write({"row.json": json.dumps(SUM)}) / "row.json", script(work))
    assert (result.score, [finding.kind for finding in result.findings]) == (score, findings), result.reason
