import json

import pytest

from donegate.sandboxes.protocol import Recipe
from donegate.work.changes import File

RENAME = 'python3 -c \'import os; os.rename("src", "lib")\''


@pytest.mark.anyio
async def test_an_agent_can_rename_folders_and_only_its_own_changes_are_found(backend):
    files = {"src/one/a": File(b"1"), "src/two/a": File(b"2"), "docs/a": File(b"3"), "docs/old.pyc": File(b"4")}
    baseline = await backend.prepare(Recipe(files, "touch -d @1000 src/*/a src/*"))
    async with baseline.open() as sandbox:
        await sandbox.hand_to_agent()
        untouched = await sandbox.changes()
        assert (untouched.paths, untouched.left_out) == ({}, {})
        done = await sandbox.run("git mv src/one swap && git mv src/two src/one && git mv swap src/two")
        assert done.exit_code == 0, done.output
        changes = await sandbox.changes()
    assert {path: change.after.data for path, change in changes.paths.items()} == {"src/one/a": b"2", "src/two/a": b"1"}


@pytest.mark.usefixtures("with_bubblewrap")
@pytest.mark.parametrize(("work", "check"), [("git mv src lib", "test -e lib/70"), (":", RENAME)])
def test_the_work_and_the_checks_can_rename_a_folder_of_many_files(attempt, write, script, work, check):
    files = {f"workspace/src/{number}": "" for number in range(71)}
    task = write(files | {"eval.toml": f'instruction = "Move it."\nverify = {json.dumps(check)}'}, "task")
    assert attempt(task, script(work), sandbox="bubblewrap")[0].outcome == "passed"
