"""What every back end must do."""

import os
import tracemalloc

import anyio
import pytest

from donegate.errors import SetupError
from donegate.sandboxes.protocol import Access, Recipe
from donegate.work.changes import File
from tests.support.processes import eventually, running, unique_sleep
from tests.support.workspace import FILES

pytestmark = pytest.mark.anyio


async def test_output_and_exit_code(sandbox):
    done = await sandbox.run("cat a.txt; echo oops >&2; printf end; exit 3")
    assert (done.exit_code, done.output) == (3, "one\noops\nend")


async def test_commands_start_afresh_in_the_workspace(sandbox):
    await sandbox.run("cd src; export LEFT=over; set -e")
    assert (await sandbox.run('pwd; echo "[$LEFT]"')).output == f"{sandbox.workdir}\n[]\n"


@pytest.mark.parametrize("command", ["echo 'open", "cat", "exec >&-", "kill 0", "kill -9 $$", "kill -9 $PPID"])
async def test_no_command_breaks_the_next(sandbox, command):
    assert not (await sandbox.run(command, timeout=30)).timed_out
    assert (await sandbox.run("echo fine")).output == "fine\n"


async def test_input_is_data_even_when_it_is_not_read(sandbox):
    await sandbox.run("true", stdin=b"touch $PWD/ran\n" * 20_000)
    assert (await sandbox.changes()).paths == {}
    data = os.urandom(1_000_000).hex().encode()
    assert (await sandbox.run("cat | wc -c", stdin=data)).output.strip() == "2000000"


async def test_a_command_longer_than_an_argument_may_be(sandbox):
    assert (await sandbox.run(f"printf %s {'x' * 200_000} | wc -c")).output.strip() == "200000"


async def test_read_and_write_keep_every_byte_while_something_prints(sandbox):
    await sandbox.run("while :; do echo noise; done &")
    data, path = bytes(range(256)) * 1000, "new dir/-ä $(x) 'y'.bin"
    await sandbox.write(path, data)
    assert await sandbox.read(path) == data
    with pytest.raises(FileNotFoundError):
        await sandbox.read("src")


async def test_the_work_is_found_when_a_background_process_has_filled_every_pipe(sandbox):
    await sandbox.run("echo work >new.txt; yes noise &")
    await anyio.sleep(0.5)
    with anyio.fail_after(60):
        assert await sandbox.read("new.txt") == b"work\n"
        assert list((await sandbox.changes()).paths) == ["new.txt"]


async def test_a_background_process_lasts_as_long_as_the_sandbox(baseline):
    sleep = unique_sleep()
    async with baseline.open() as sandbox:
        await sandbox.run(f"{sleep} &")
        eventually(lambda: running(sleep))
    eventually(lambda: not running(sleep))


async def test_a_time_out_kills_the_whole_tree_and_keeps_the_files(sandbox):
    sleep = unique_sleep()
    daemon = f"python3 -c 'import os; os.fork() or (os.setsid(), os.system(\"touch up; {sleep}\"))' >/dev/null"
    await sandbox.run(f"{daemon}; until [ -e up ]; do sleep 0.05; done")
    done = await sandbox.run(f"echo so far; trap '' TERM; env -i {sleep} & {sleep}", timeout=1)
    assert done.timed_out
    assert done.output == "so far\n"
    eventually(lambda: not running(sleep))
    assert (await sandbox.run("ls up")).exit_code == 0


async def test_cancelling_kills_too(sandbox):
    sleep = unique_sleep()
    with anyio.move_on_after(0.5):
        await sandbox.run(sleep)
    eventually(lambda: not running(sleep))


async def test_a_flood_goes_to_the_log_and_not_into_memory(sandbox, tmp_path):
    tracemalloc.start()
    done = await sandbox.run("echo first; head -c 50000000 /dev/zero; echo last", log=tmp_path / "log")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5_000_000
    assert done.output.startswith("first\n")
    assert done.output.endswith("last\n")
    assert (tmp_path / "log").stat().st_size == 50_000_011


async def test_the_workspace_is_a_repository_with_one_commit_and_an_identity(sandbox):
    done = await sandbox.run("git status --short; git log --oneline | wc -l; echo x >a.txt; git commit -qam x")
    assert (done.exit_code, done.output.strip()) == (0, "1")


async def test_only_the_given_variables_get_in(backend, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "leaked")
    async with (await backend.prepare(Recipe(FILES))).open(Access(env={"GIVEN": "a b'"})) as sandbox:
        assert (await sandbox.run('echo "$HOST_SECRET|$GIVEN"')).output == "|a b'\n"


async def test_copies_do_not_see_each_other(baseline):
    async with baseline.open() as one, baseline.open() as other:
        await one.run("echo changed >a.txt; touch ~/mark")
        assert (await other.run("cat a.txt; ls ~")).output == "one\n"


async def test_a_setup_that_records_its_path_means_the_copy(backend):
    setup = (
        "python3 -m venv --without-pip .venv; echo $PWD/lib >$(echo .venv/lib/*/site-packages)/lib.pth;"
        "ln -s $PWD/lib/value.py ~/link; echo $PWD >where; .venv/bin/python -c 'import value'"
    )
    baseline = await backend.prepare(Recipe({"lib/value.py": File(b"X = 1\n")}, setup))
    async with baseline.open() as sandbox:
        await sandbox.run("echo 'X = 2' >lib/value.py")
        changes = await sandbox.changes()
    assert list(changes.paths) == ["lib/value.py"]
    async with baseline.open(changes=changes) as copy:
        done = await copy.run(".venv/bin/python -c 'import value; print(value.X)'; cat ~/link where")
    assert done.output == f"2\nX = 2\n{copy.workdir}\n"


async def test_a_setup_runs_once_even_when_asked_for_at_once(backend):
    recipe, seen = Recipe(setup="head -c 9 /dev/urandom | cksum >token"), set()

    async def look():
        async with (await backend.prepare(recipe)).open() as sandbox:
            seen.add(await sandbox.read("token"))

    async with anyio.create_task_group() as group:
        for _ in range(3):
            group.start_soon(look)
    assert len(seen) == 1


async def test_a_setup_leaves_no_trace_in_the_history(backend):
    async with (await backend.prepare(Recipe(FILES, "echo spoilt >a.txt"))).open() as sandbox:
        done = await sandbox.run("git status --short; git cat-file --batch-all-objects --batch | grep -ac '^one$'")
    assert done.output == "0\n"


async def test_a_failed_setup_says_why_and_is_not_kept(backend):
    for _ in range(2):
        with pytest.raises(SetupError, match=r"(?s)exit code 1.*no luck"):
            await backend.prepare(Recipe(setup="echo no luck; false\necho went on"))
