import pytest

import donegate
from donegate.trajectory.reconcile import reconcile
from donegate.trajectory.verification import since_last_edit
from donegate.work.changes import Change, Changes, File
from tests.support.tasks import CALC, FIX
from tests.trajectory.test_interpret import shell, story

TEST = "python3 -m unittest"
SNEAKY = {"workspace/tool.py": "open('calc.py', 'a').write('# more')", "workspace/look.py": "print(1)"}


@pytest.mark.parametrize(
    ("commands", "edits"),
    [
        (["sed -i.bak s/absent/x/ calc.py; rm calc.py.bak", "echo x >$HOME/elsewhere"], {}),
        (["python3 tool.py", "sleep 0.1", TEST, "python3 look.py"], {1: ["calc.py"]}),
        ([f"{TEST}; python3 -m zipfile -c x.zip calc.py; python3 -m zipfile -e x.zip dist; rm x.zip"], {}),
        ([FIX, TEST, "python3 tool.py"], {1: ["calc.py"], 3: ["calc.py"]}),
        ([f"{FIX}; sleep 0.1", TEST, "python3 look.py"], {1: ["calc.py"]}),
        (['f=calc.py; echo >>"$(echo $f)"'], {1: ["calc.py"]}),
    ],
)
def test_edits_are_those_that_really_happened(write, script, attempt, commands, edits):
    [task], seen = donegate.load_tasks(write(CALC | SNEAKY, "task")), []
    attempt(task.expecting(seen.append), script((commands, "Done.")))
    assert {number: call.paths for number, call in enumerate(seen[0].calls, 1) if call.kind == "edit"} == edits


SED, LOOK = "sed -i s/a/b/ a.py", "python -c 'import a'"


def reconciled(commands, written, timed=True, new=()):
    """Call n begins at second n. `written` says when each changed file was last written."""
    trajectory = story(*(shell(command, started=n if timed else None) for n, command in enumerate(commands, 1)))
    paths = {path: Change(None if path in new else File(), File(b"x", modified=at)) for path, at in written.items()}
    reconcile(trajectory.calls, Changes(), Changes(paths))
    return since_last_edit(trajectory)


@pytest.mark.parametrize(
    ("commands", "written", "last_edit"),
    [
        ([SED, "pytest", "python -c \"if 0: open('a.py', 'w')\""], 1.5, 1),
        ([SED, "pytest", SED], 3.5, 3),
        ([SED, "pytest", "mv /tmp/older.py a.py"], 1.5, 3),
        ([SED, "pytest", LOOK, "git stash", "pytest", "git stash pop"], 6.5, 1),
        (["echo x > /tmp/f.sh", LOOK, "bash /tmp/f.sh", "pytest", LOOK], None, 3),
        ([LOOK, "pytest", "./mend a.py", LOOK], None, 3),
        (["ls", "./mend", "pytest", LOOK], None, 2),
        (["ls", "pytest", "ls"], None, 1),
    ],
)
def test_which_call_made_the_last_edit(commands, written, last_edit):
    assert reconciled(commands, {"a.py": written or 9.5}, timed=bool(written)).last_edit == last_edit


@pytest.mark.parametrize(("path", "is_new"), [("repro.py", False), ("check_it.py", False), ("check_it.py", True)])
def test_a_source_file_of_the_baseline_is_never_scratch(path, is_new):
    since = reconciled([SED, "pytest", f"echo x > {path}"], {"a.py": 1.5, path: 3.5}, new=[path] * is_new)
    assert since.verified() is is_new


@pytest.mark.parametrize(
    ("check", "verified"),
    [
        ("cd /tmp/copy; pytest", None),
        ("cd /tmp/copy; npm test", None),
        ("pytest -q /tmp/test_a.py", None),
        ("cd /tmp; pytest /work/tests", True),
        ("pytest --junitxml /tmp/a.xml", True),
        ("bash /tmp/run_tests.sh", True),
        ("make ci", True),
    ],
)
def test_a_check_outside_the_workspace_verifies_nothing(check, verified):
    assert reconciled([SED, check], {"a.py": 1.5}).verified() is verified
