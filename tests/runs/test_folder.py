import json
import random
import subprocess
import sys
import time

import pytest

import donegate
from tests.support.cluster import unshare
from tests.support.processes import eventually
from tests.support.tasks import calc

QUICK = calc('gate = "test -e made"') | {"solution.sh": "touch made"}
WHOLE = {"result.json", "trajectory.json", "patch.diff", "verify-1.log"}


def ended(out):
    """What each finished trial's folder holds, and when that was written."""
    return {
        result.parent: {file.name: (file.stat().st_mtime_ns, file.read_bytes()) for file in result.parent.iterdir()}
        for result in out.glob("*/*/result.json")
    }


def test_killed_at_twenty_random_moments_it_ends_with_every_trial_once(write, cli, tmp_path):
    write(QUICK, "tasks/a"), write(QUICK, "tasks/b")
    command = ("run", "tasks", "--agent=reference", "--sandbox=local", "--trials=80", "--jobs=3", "--out=out", "--json")
    chance, kept = random.Random(20), {}
    for _ in range(20):
        with cli(*command, wait=False, env={"TMPDIR": str(write({"scratch/.keep": ""}) / "scratch")}) as process:
            # Counted in lines, so that a fast machine can't finish the run, nor a slow one never begin it.
            for _ in range(chance.randint(1, 5)):
                process.stderr.readline()
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
        assert process.returncode == -9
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


def test_a_second_process_is_refused_and_harms_nothing(write, cli, tmp_path):
    wait = f"echo before; touch {tmp_path}/checking; while [ -e {tmp_path}/wait ]; do sleep 0.05; done; echo after"
    write({"wait": ""}), write(calc(f'gate = "{wait}"'), "task")
    log = tmp_path / "out/task/1/verify-1.log"
    with cli("run", "task", "--agent=noop", "--sandbox=local", "--out=out", wait=False) as first:
        eventually((tmp_path / "checking").exists)
        (tmp_path / "alias").symlink_to("out")
        try:
            with pytest.raises(donegate.InputError, match="alias: another donegate is running in this folder"):
                donegate.run(tmp_path / "task", "noop", sandbox="local", out=tmp_path / "alias")
        finally:
            (tmp_path / "wait").unlink()
        first.communicate()
    assert (first.returncode, log.read_text().splitlines()[1:]) == (0, ["before", "after"])


FILL_UP = """
mount -t tmpfs -o "$0" none disk || exit
"$@" 2>full.err; echo $? >full.code; cp -a disk/out full
mount -o remount,size=20m,nr_inodes=1000 disk
"$@" >resumed.json; cp -a disk/out resumed
"""


@pytest.mark.parametrize("disk", ["size=300k", "nr_inodes=21"])
def test_a_full_disk_loses_no_trial_and_the_run_goes_on_once_there_is_room(write, tmp_path, disk):
    write(calc('gate = "seq 10000"') | {"solution.sh": "seq 3000 >made"}, "task"), (tmp_path / "disk").mkdir()
    command = ["run", "task", "--agent=reference", "--sandbox=local", "--trials=8", "--jobs=2", "--done-gate"]
    command = [sys.executable, "-m", "donegate", *command, "--out=disk/out", "--json"]
    subprocess.run([*unshare("--mount"), "sh", "-c", FILL_UP, disk, *command], cwd=tmp_path, check=True)

    said = (tmp_path / "full.err").read_text()
    assert said.endswith("donegate: --out disk/out: No space left on device. Make room, and repeat the command.\n")
    assert ((tmp_path / "full.code").read_text(), "Traceback" in said) == ("3\n", False)
    kept, resumed = ended(tmp_path / "full"), ended(tmp_path / "resumed")
    assert kept and set(tmp_path.glob("full/task/*")) == kept.keys()
    for folder, files in kept.items():
        assert files.keys() == WHOLE and files["verify-1.log"][1].endswith(b"\n10000\n")
        assert resumed[tmp_path / "resumed/task" / folder.name] == files
    summary = json.loads((tmp_path / "resumed.json").read_text())["summary"]
    assert (summary["trials"], summary["passed"]) == (8, 8)
