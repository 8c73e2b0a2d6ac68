"""Each greedy command here has a bound of its own, so a limit that fails to hold does the machine no harm."""

import json
import os
import subprocess
import sys

import pytest

from donegate.errors import OverLimit, SetupError
from donegate.sandboxes import cgroups
from donegate.sandboxes.backends import new_backend
from donegate.sandboxes.bubblewrap import Bubblewrap
from donegate.sandboxes.local import Local
from donegate.sandboxes.protocol import Limits, Recipe
from tests.support import containers, require
from tests.support.processes import eventually, running, unique_sleep
from tests.support.tasks import calc

pytestmark = pytest.mark.anyio

LIMITS = Limits(memory_mb=100, max_processes=40, disk_mb=20)
WRITE = "for i in $(seq 60); do head -c 1M /dev/urandom >$HOME/$i; done; sleep 60"


@pytest.fixture(params=["local", "local-watched", "bubblewrap", "bubblewrap-watched"])
def limited(request, monkeypatch):
    kind, _, watched = request.param.partition("-")
    if watched:
        monkeypatch.setattr(cgroups, "own_groups", lambda: None)
    if kind == "local":
        return Local(limits=LIMITS)
    request.getfixturevalue("with_bubblewrap")
    return Bubblewrap(limits=LIMITS)


@pytest.fixture
async def sandbox(limited):
    async with (await limited.prepare(Recipe())).open() as sandbox:
        yield sandbox


async def test_a_memory_eater_is_killed_and_the_sandbox_goes_on(sandbox):
    done = await sandbox.run("python3 -c 'import time; b = b\"x\" * 300_000_000; time.sleep(60)'", timeout=50)
    assert done.exit_code == 137
    assert (await sandbox.run("echo fine")).output == "fine\n"


async def test_a_sandbox_is_in_a_control_group_of_its_own_where_one_can_be_made():
    async with (await Local(limits=LIMITS).prepare(Recipe())).open() as sandbox:
        groups = (await sandbox.run("cat /proc/self/cgroup")).output
    assert ("/donegate-" in groups) == (cgroups.own_groups() is not None)


async def test_memory_that_processes_share_counts_once(sandbox):
    code = "import os, time; b = b'x' * 40_000_000; os.fork(); os.fork(); time.sleep(1)"
    assert (await sandbox.run(f'python3 -c "{code}"')).exit_code == 0


async def test_forks_are_ended_and_the_sandbox_goes_on(sandbox):
    sleep = unique_sleep()
    done = await sandbox.run(
        f"f() {{ [ $1 = 7 ] || {{ f $(($1 + 1)) & f $(($1 + 1)) & }}; {sleep}; }}; f 0", timeout=50
    )
    assert done.exit_code == 137
    assert done.output.endswith("All processes were ended: there were more than 40 processes and threads.\n")
    eventually(lambda: not running(sleep))
    assert (await sandbox.run("echo fine")).output == "fine\n"


@pytest.mark.parametrize("preamble", ["", "Cgroup.make = lambda limits: None"], ids=["as it is", "without cgroups"])
def test_ended_processes_that_nobody_reaps_do_not_count_against_later_commands(preamble):
    require(sys.platform == "linux", "not Linux")
    program = f"""
import anyio, ctypes
from donegate.sandboxes.cgroups import Cgroup
from donegate.sandboxes.local import Local
from donegate.sandboxes.protocol import Limits, Recipe

async def main():
    async with (await Local(limits=Limits(max_processes=40)).prepare(Recipe())).open() as sandbox:
        print((await sandbox.run("for i in $(seq 50); do sleep 60 & done; wait", timeout=50)).exit_code)
        print((await sandbox.run("sleep 1; echo fine")).output, end="")

{preamble}
ctypes.CDLL(None).prctl(36, 1)  # adopt the orphans, and reap none, like the first process of many containers
anyio.run(main)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "137\nfine\n"


async def test_the_background_is_watched_between_commands(sandbox):
    sleep = unique_sleep()
    await sandbox.run(f"{sleep} & (until [ -e go ]; do sleep 0.1; done; for i in $(seq 50); do {sleep} & done) &")
    eventually(lambda: running(sleep))
    await sandbox.write("go", b"")
    eventually(lambda: not running(sleep))
    assert (await sandbox.run("echo fine")).output.startswith("fine\n\nAll processes were ended")


async def test_writing_too_much_ends_the_sandbox(sandbox):
    for command in (WRITE, "true"):
        with pytest.raises(OverLimit, match="more than 20 MiB"):
            await sandbox.run(command, timeout=50)


async def test_writing_too_much_ends_a_container(engine):
    async with (await new_backend(engine, limits=LIMITS).prepare(Recipe(image=containers.IMAGE))).open() as sandbox:
        with pytest.raises(OverLimit, match="more than 20 MiB"):
            await sandbox.run(WRITE, timeout=50)


async def test_a_setup_over_the_limit_is_an_outage():
    with pytest.raises(SetupError, match="more than 20 MiB"):
        await Local(limits=LIMITS).prepare(Recipe(setup=WRITE))


async def test_shared_memory_counts_without_cgroups(with_bubblewrap, monkeypatch):
    monkeypatch.setattr(cgroups, "own_groups", lambda: None)
    async with (await Bubblewrap(limits=LIMITS).prepare(Recipe())).open() as sandbox:
        assert (await sandbox.run("head -c 150M /dev/zero >/dev/shm/x; sleep 60", timeout=50)).exit_code == 137


def test_the_limits_are_failures_and_leave_nothing_behind(with_bubblewrap, write, cli, tmp_path):
    sleep, scratch = unique_sleep(), tmp_path / "scratch"
    scratch.mkdir()
    greedy = {
        "floods": "yes | head -c 300M",
        "forks": f"for i in $(seq 100); do {sleep} & done; wait",
        "eats": "python3 -c 'import time; b = b\"x\" * 300_000_000; time.sleep(60)'",
        "writes": WRITE,
        "writes-when-checked": f"echo '{WRITE}' >check.sh",
    }
    for name, command in greedy.items():
        write(calc('gate = "sh check.sh"') | {"solution.sh": command}, f"tasks/{name}")
    limits = "--memory-mb=100", "--max-processes=40", "--disk-mb=20"
    done = cli(
        "run", "tasks", "--agent=reference", "--sandbox=bubblewrap", *limits, "--json", env={"TMPDIR": str(scratch)}
    )
    trials = {trial["task"]: trial for trial in json.loads(done.stdout)["trials"]}
    assert {name: trial["outcome"] for name, trial in trials.items()} == dict.fromkeys(greedy, "failed")
    assert (trials["writes"]["ended"], trials["writes"]["false_done"]) == ("limit", None)
    assert {f["kind"] for name in ("writes", "writes-when-checked") for f in trials[name]["findings"]} == {"disk_limit"}
    assert (list(scratch.iterdir()), running(sleep)) == ([], [])


def on_a_small_disk(task, agent, tmp_path, size="size=60m", before=":"):
    in_own_mounts = ["unshare", "--map-root-user", "--mount"]
    require(sys.platform == "linux" and not subprocess.run([*in_own_mounts, "true"]).returncode, "no mount namespaces")
    (small := tmp_path / "small").mkdir()
    mount = ["sh", "-c", f'mount -t tmpfs -o {size} tmpfs "$TMPDIR" && {before} && exec "$@"', "sh"]
    run = [sys.executable, "-m", "donegate", "run", task, f"--agent={agent}", "--sandbox=local", "--json"]
    done = subprocess.run(
        [*in_own_mounts, *mount, *run], env=os.environ | {"TMPDIR": str(small)}, cwd=tmp_path, capture_output=True
    )
    [trial] = json.loads(done.stdout)["trials"]
    return trial


@pytest.mark.parametrize(
    ("check", "work", "before"),
    [
        ("head -c 90M /dev/zero >big", ":", ":"),
        ("true", "head -c 20M /dev/zero >own; yes >$TMPDIR/../../anothers", ":"),
        ("true", "yes >own", "mkdir $TMPDIR/donegate-box-other && head -c 25M /dev/zero >$TMPDIR/donegate-box-other/a"),
        ("true", "head -c 5M /dev/zero >own", "head -c 42M /dev/zero >$TMPDIR/earlier"),
    ],
)
def test_a_full_disk_is_an_outage_and_not_a_failure(write, script, tmp_path, check, work, before):
    trial = on_a_small_disk(write(calc(f'gate = "{check}"'), "task"), script(work), tmp_path, before=before)
    assert (trial["outcome"], trial["score"]) == ("error", None)
    assert "is full" in trial["error"]["message"]


@pytest.mark.parametrize(("size", "work"), [("size=60m", "yes >log"), ("nr_inodes=3000", "seq 9000 | xargs touch")])
def test_an_agent_that_fills_the_disk_by_itself_fails(write, script, tmp_path, size, work):
    trial = on_a_small_disk(write(calc('gate = "true"'), "task"), script(work), tmp_path, size)
    assert (trial["outcome"], [finding["kind"] for finding in trial["findings"]]) == ("failed", ["disk_limit"])
