import json
import re
import subprocess

import psutil
import pytest

from donegate.errors import SandboxError
from donegate.sandboxes.backends import new_backend
from donegate.sandboxes.protocol import Limits, Recipe
from tests.support import containers
from tests.support.processes import eventually, running, unique_sleep
from tests.support.tasks import calc

IN_IMAGE = f'image = "{containers.IMAGE}"'


def test_a_task_with_an_image(engine, write, attempt):
    task = write(calc(IN_IMAGE, 'setup = "touch /usr/bin/made"', 'gate = "ls /usr/bin/made && python3 -m unittest"'))
    assert attempt(task, "reference", sandbox=engine)[0].score == 1
    assert attempt(task, "command:ln -sf /bin/true /usr/bin/python3", sandbox=engine)[0].score == 0


@pytest.mark.anyio
async def test_limits_hold_and_the_sandbox_outlives_them(engine):
    baseline = await new_backend(engine, limits=Limits(100, 40)).prepare(Recipe(image=containers.IMAGE))
    async with baseline.open() as sandbox:
        assert (await sandbox.run("python3 -c 'b = b\"x\" * 300_000_000'")).exit_code == 137
        forks = await sandbox.run("for i in $(seq 100); do sleep 60 & done; echo all began", timeout=3)
        assert "all began" not in forks.output
        assert (await sandbox.run("ls /sys/class/net")).output == "lo\n"


@pytest.mark.anyio
async def test_a_container_that_is_taken_away_is_an_outage(engine):
    baseline = await new_backend(engine).prepare(Recipe(image=containers.IMAGE))
    async with baseline.open() as sandbox:
        await sandbox.run("true")
        subprocess.run([engine, "kill", sandbox.name], check=True, capture_output=True)
        with pytest.raises(SandboxError):
            await sandbox.run("true")


def test_containers_go_when_donegate_is_killed(engine, write, cli):
    sleep = unique_sleep()
    task = write(calc(IN_IMAGE, 'gate = "true"') | {"solution.sh": f"{sleep} & wait"}, "task")
    with cli("run", task, "--agent=reference", f"--sandbox={engine}", wait=False) as process:
        eventually(lambda: running(sleep))
        commands = [" ".join(child.cmdline()) for child in psutil.Process(process.pid).children()]
        name = re.search(r"--name=(\S+)", " ".join(commands))[1]
        process.kill()
    eventually(lambda: not running(sleep))
    eventually(lambda: subprocess.run([engine, "container", "inspect", name], capture_output=True).returncode)


def test_an_agent_gets_the_rows_environment_and_not_its_future(engine, write, script, attempt, tmp_path):
    containers.official_image(engine)
    look = "which python; git tag; git cat-file --batch-all-objects --batch | grep -ac 'secret fix'"
    rows = write({"rows.json": json.dumps(containers.ROW)}) / "rows.json"
    result, folder = attempt(rows, script(look, "sed -i 's/a - b/b + a/' calc.py"), sandbox=engine, done_gate=True)
    assert (result.first_claim_score, result.score, result.findings) == (0, 1, [])
    seen = json.loads((folder / "trajectory.json").read_text())["steps"][1]["observation"]["results"][0]["content"]
    assert seen == "/opt/miniconda3/envs/testbed/bin/python\nbase\n0\n"
    first, final = (json.loads((folder.parents[1] / f"predictions{end}.jsonl").read_text()) for end in ("-first", ""))
    assert (first["model_patch"], first["instance_id"]) == ("", "pallets__flask-1")
    assert "+    return b + a" in final["model_patch"]
