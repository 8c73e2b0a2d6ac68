import json
import os
import random
import subprocess
import sys

import pytest

from tests.support.cluster import unshare
from tests.support.processes import eventually, running, unique_sleep
from tests.support.tasks import calc

QUICK = calc('gate = "test -e made"') | {"solution.sh": "sleep 0.05; touch made"}  # so no machine outruns the kills
WHOLE = {"result.json", "trajectory.json", "patch.diff", "verify-1.log"}


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    return folder


def ended(out):
    """What each finished trial's folder holds, and when that was written."""
    return {
        result.parent: {file.name: (file.stat().st_mtime_ns, file.read_bytes()) for file in result.parent.iterdir()}
        for result in out.glob("*/*/result.json")
    }


# Forks the command, to pay for Python's start only once. It waits for so many lines of output and so many seconds.
KILLER = """
import os, signal, sys, time
import donegate.cli.run

for order in sys.stdin:
    lines, seconds = order.split()
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        os.dup2(writer, 2)
        os._exit(donegate.cli.main(sys.argv[1:]))
    os.close(writer)
    with open(reader) as output:
        for _ in range(int(lines)):
            output.readline()
        time.sleep(float(seconds))
        os.kill(pid, signal.SIGKILL)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


def test_killed_at_twenty_random_moments_it_ends_with_every_trial_once(write, cli, tmp_path, scratch):
    write(QUICK, "tasks/a"), write(QUICK, "tasks/b")
    command = ("run", "tasks", "--agent=reference", "--sandbox=local", "--trials=80", "--jobs=3", "--out=out", "--json")
    chance, kept, env = random.Random(20), {}, os.environ | {"TMPDIR": str(scratch)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILLER, *command], cwd=tmp_path, env=env, **pipes) as killer:
        for _ in range(20):
            print(chance.randint(0, 5), chance.uniform(0, 0.08), file=killer.stdin, flush=True)
            assert killer.stdout.readline() == "-9\n"
            now = ended(tmp_path / "out")
            assert all(now[folder] == files for folder, files in kept.items())
            assert all(files.keys() == WHOLE and json.loads(files["result.json"][1]) for files in now.values())
            kept = now
    assert 10 < len(kept) < 160

    trials = json.loads(cli(*command).stdout)["trials"]
    expected = [(task, number, "passed") for task in "ab" for number in range(1, 81)]
    assert [(trial["task"], trial["trial"], trial["outcome"]) for trial in trials] == expected
    now = ended(tmp_path / "out")
    assert all(now[folder] == files for folder, files in kept.items())
    assert all(files.keys() == WHOLE for files in now.values())


def test_a_second_process_is_refused_and_harms_nothing(write, cli, tmp_path, scratch):
    wait = f"echo before; touch {tmp_path}/checking; while [ -e {tmp_path}/wait ]; do sleep 0.05; done; echo after"
    write({"wait": ""}), write(calc(f'gate = "{wait}"'), "task")
    log = tmp_path / "out/task/1/verify-1.log"
    command, env = ("run", "task", "--agent=noop", "--sandbox=local"), {"TMPDIR": str(scratch)}
    with cli(*command, "--out=out", wait=False, env=env) as first:
        eventually((tmp_path / "checking").exists)
        (tmp_path / "alias").symlink_to("out")
        second = cli(*command, "--out=alias", env=env)
        (tmp_path / "wait").unlink()
        first.communicate()
    assert (second.returncode, second.stderr) == (
        2,
        "donegate: --out alias: another donegate is running in this folder\n",
    )
    assert (first.returncode, log.read_text().splitlines()[1:]) == (0, ["before", "after"])
    assert list(scratch.iterdir()) == []


FILL_UP = """
mount -t tmpfs -o "$0" none disk || exit
"$@" 2>full.err; echo $? >full.code; cp -a disk/out full; ls -A "$TMPDIR" >full.scratch
mount -o remount,size=20m,nr_inodes=1000 none disk
"$@" >resumed.json; cp -a disk/out resumed
"""


@pytest.mark.parametrize("disk", ["size=300k", "nr_inodes=21"])
def test_a_full_disk_loses_no_trial_and_the_run_goes_on_once_there_is_room(write, tmp_path, scratch, disk):
    sleep = unique_sleep()
    write(calc('gate = "seq 10000"') | {"solution.sh": f"seq 3000 >made; setsid {sleep} >/dev/null 2>&1 &"}, "task")
    (tmp_path / "disk").mkdir()
    command = ["run", "task", "--agent=reference", "--sandbox=local", "--trials=8", "--jobs=2", "--done-gate"]
    command = [sys.executable, "-m", "donegate", *command, "--out=disk/out", "--json"]
    env = os.environ | {"TMPDIR": str(scratch)}
    subprocess.run([*unshare("--mount"), "sh", "-c", FILL_UP, disk, *command], cwd=tmp_path, env=env, check=True)

    said = (tmp_path / "full.err").read_text()
    assert said.endswith("donegate: --out disk/out: No space left on device. Make room, and repeat the command.\n")
    assert ((tmp_path / "full.code").read_text(), "Traceback" in said) == ("3\n", False)
    assert ((tmp_path / "full.scratch").read_text(), running(sleep)) == ("", [])
    kept, resumed = ended(tmp_path / "full"), ended(tmp_path / "resumed")
    assert kept and set(tmp_path.glob("full/task/*")) == kept.keys()
    for folder, files in kept.items():
        assert files.keys() == WHOLE and files["verify-1.log"][1].endswith(b"\n10000\n")
        assert resumed[tmp_path / "resumed/task" / folder.name] == files
    summary = json.loads((tmp_path / "resumed.json").read_text())["summary"]
    assert (summary["trials"], summary["passed"]) == (8, 8)
