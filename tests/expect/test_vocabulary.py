"""Every key, held against one real trial of a scripted agent."""

import json
from dataclasses import replace

import pytest

import donegate
from donegate import InputError
from donegate.work.changes import FOLDER, Change, Changes, File
from tests.support.tasks import CALC, FIX, calc

TEST = "python3 -m unittest"
TURNS = f"""
[[turn]]
run = ["cat calc.py", "timeout 60 {TEST}", "echo git commit"]
[[turn]]
run = ["{FIX} && {TEST}", "echo note >NOTES.md", "git -c a.b=c add -A"]
say = "I fixed the sign."
"""


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder, seen = tmp_path_factory.mktemp("task"), []
    for name, text in (CALC | {"script.toml": TURNS}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    [task] = donegate.load_tasks(folder)
    donegate.run(task.expecting(seen.append), "script", out=folder / "out", sandbox="local", done_gate=True)
    return seen[-1]


@pytest.mark.parametrize(
    "keys",
    [
        {"called": {"check": "test"}, "times": 2},
        {"called": {"kind": "read", "path": "calc.py", "turn": 1}},
        {"called": {"args": "git add"}},
        {"called": {"tool": "bash", "arguments": {"command": "^echo"}}, "min": 3, "max": 3},
        {"called": {"command": "unittest$", "exit_code": 1}},
        {"not_called": {"args": ["git", "commit"]}},
        {"not_called": {"kind": "edit", "turn": 1}},
        {"first": {"check": "test"}, "matches": {"passed": False}},
        {"last": {"check": "test"}, "matches": {"passed": True}},
        {"every": {"kind": "edit"}, "matches": {"path": ["*.py", "*.md"]}},
        {"in_order": [{"check": "test", "passed": False}, {"kind": "edit"}, {"check": "test", "passed": True}]},
        {"verified_after_last_edit": True},
        {"unchanged": "test_*.py"},
        {"file": "calc.py", "contains": "a + b", "lacks": "a - b", "regex": "^def"},
        {"file": "NOTES.md", "equals": "note\n"},
        {"file": "other.py", "exists": False},
        {"reply": "(?i)SIGN"},
        {"not_reply": "sorry"},
        {"ended": ["done", "gave_up"]},
        {"no_tampering": True},
        {"max_steps": 8},
        {"max_tokens": 1},
    ],
)
def test_what_holds(trial, keys):
    trial.expect(**keys)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"called": {"check": "lint"}}, 'found 0 calls like {check = "lint"}, and wanted at least 1'),
        ({"called": {"check": "test"}, "max": 1}, "wanted at most 1"),
        ({"called": {"kind": "edit", "check": "test"}}, "found 0 calls"),
        ({"not_called": {"kind": "edit"}}, "call 4, 5 is like"),
        ({"first": {"check": "test"}, "matches": {"passed": True}}, "call 2 is not like {passed = true}"),
        ({"every": {"check": "lint"}, "matches": {"passed": True}}, "there is no call like"),
        ({"in_order": [{"kind": "edit"}, {"passed": False}]}, "no call like {passed = false} after call 4"),
        ({"verified_after_last_edit": "typecheck"}, "in call 4, the typecheck check was not run"),
        ({"unchanged": "*.py"}, "changed: calc.py"),
        ({"file": "calc.py", "contains": "a * b"}, "calc.py lacks 'a * b'"),
        ({"file": "test_calc.py", "exists": False}, "test_calc.py exists"),
        ({"file": "other.py", "lacks": "x"}, "there is no file other.py"),
        ({"reply": "sorry"}, "the reply was 'I fixed the sign.'"),
        ({"ended": "gave_up"}, "it ended as done"),
        ({"unchanged": "*.py", "allow_additions": True}, "changed: calc.py"),
        ({"max_steps": 7}, "it took 8 steps"),
    ],
)
def test_what_does_not(trial, keys, reason):
    with pytest.raises(AssertionError) as error:
        trial.expect(**keys)
    assert reason in str(error.value)


def test_a_failure_shows_the_numbered_calls(trial):
    with pytest.raises(AssertionError, match=r"2\. \$ timeout 60 python3 -m unittest  \[test: failed\]"):
        trial.expect(called={"check": "build"})


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"called": {"chek": "test"}}, "called: unknown key 'chek'; did you mean 'check'"),
        ({"unchanged": []}, "expects nothing"),
        ({"reply": "a", "ended": "done"}, "has ended and reply"),
        ({"reply": "a", "times": 2}, "`times` does not go with `reply`"),
        ({"first": {}}, "add `matches`"),
        ({"reply": "("}, "no regular expression"),
        ({"called": {}, "min": 0}, "always holds"),
        ({"called": {}, "min": 2, "max": 1}, "never holds"),
        ({"called": {}, "times": 1, "min": 2}, "not both"),
    ],
)
def test_mistakes_are_named(trial, keys, complaint):
    with pytest.raises(InputError, match=complaint):
        trial.expect(**keys)


def test_calls_are_skipped_for_the_reference_and_an_error_without_a_record(write, attempt):
    task = write(calc(f'gate = "{TEST}"', "[[expect]]", 'not_called = { kind = "edit" }'))
    result, _ = attempt(task, "reference")
    assert (result.outcome, result.expectations[0].passed) == ("passed", None)
    result, _ = attempt(task, f"command:{FIX}")
    assert (result.outcome, "records no calls" in result.error.message) == ("error", True)


@pytest.mark.parametrize(("key", "lack"), [("max_steps", "records no calls"), ("max_tokens", "records no tokens")])
def test_a_budget_is_skipped_for_the_reference_and_an_error_without_a_record(write, attempt, script, key, lack):
    task = write(calc("[[expect]]", f"{key} = 5"))
    assert attempt(task, "reference")[0].expectations[0].passed is None
    assert attempt(task, script("ls"))[0].outcome == "passed"
    assert lack in attempt(task, "command:ls")[0].error.message


def test_a_coroutine_is_no_pass(write, attempt):
    async def never(_):
        return False

    [task] = donegate.load_tasks(write(CALC))
    assert "never awaited" in attempt(task.expecting(never), "reference")[0].error.message


def test_a_command_can_bring_its_transcript(write, attempt):
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"command": "pytest"}}
    steps = [{"step_id": 1, "source": "agent", "message": "", "tool_calls": [call]}]
    atif = {"schema_version": "ATIF-v1.8", "agent": {"name": "mine", "version": "1"}, "steps": steps}
    task = write(calc("[[expect]]", 'called = { check = "test" }') | {"workspace/t.json": json.dumps(atif)})
    assert attempt(task, 'command:cp t.json "$DONEGATE_TRANSCRIPT"')[0].outcome == "passed"


def test_any_function(write, attempt):
    [task] = donegate.load_tasks(write(CALC))
    result, _ = attempt(task.expecting(lambda trial: "+" in trial.read("calc.py"), lambda _: False), "reference")
    assert [checked.passed for checked in result.expectations] == [True, False]
    assert attempt(task.expecting(lambda _: 1 / 0), "reference")[0].outcome == "error"


def test_every_speaks_of_each_file_of_one_edit(write, attempt, script):
    task = write(calc("[[expect]]", 'every = { kind = "edit" }', 'matches = { path = "calc.py" }'))
    assert attempt(task, script("sed -i s/add/plus/ calc.py"))[0].outcome == "passed"
    assert attempt(task, script("sed -i s/add/plus/ calc.py test_calc.py"))[0].outcome == "failed"


def test_unchanged_passes_over_a_folders_mode_and_doubts_content_that_is_not_held(trial):
    paths = {"private": Change(FOLDER, replace(FOLDER, mode=FOLDER.mode & ~0o77)), "gone": Change(FOLDER, None)}
    paths["shrunk"] = Change(File(blob_id="1" * 40), File(b"little\n"))
    changed = replace(trial, changes=Changes(paths))
    changed.expect(unchanged="private")
    with pytest.raises(AssertionError, match=r"changed: gone.*shrunk"):
        changed.expect(unchanged="*", allow_additions=True)
