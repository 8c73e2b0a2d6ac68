"""Images under bubblewrap, from a real registry on loopback."""

import json
import subprocess

import pytest

from donegate.errors import SetupError
from donegate.sandboxes.bubblewrap import Bubblewrap
from donegate.sandboxes.images import Image, full_name
from donegate.sandboxes.protocol import Access, Recipe
from tests.support import containers
from tests.support.tasks import calc

pytestmark = pytest.mark.anyio


def test_a_task_with_an_image(write, attempt):
    settings = 'setup = "touch /usr/bin/made; rm /etc/issue"', 'gate = "ls /usr/bin/made && python3 -m unittest"'
    task = write(
        calc(f'image = "{containers.in_registry()}"', *settings, 'verify = "! ls /etc/issue && python3 -m unittest"')
    )
    assert attempt(task, "reference", sandbox="bubblewrap", done_gate=True)[0].score == 1
    assert attempt(task, "command:ln -sf /bin/true /usr/bin/python3", sandbox="bubblewrap")[0].score == 0


def test_a_row_is_run_and_graded_in_its_image(write, script, attempt, cli):
    image = containers.in_registry("flask:1")
    source = f"containers-storage:{containers.official_image('podman')}"
    push = ["skopeo", "copy", "-q", "--dest-tls-verify=false", "--dest-compress-level=1", source, f"docker://{image}"]
    subprocess.run(push, check=True)
    rows = write({"rows.json": json.dumps(containers.ROW | {"image": image})}) / "rows.json"
    look = "which python; git tag; git cat-file --batch-all-objects --batch | grep -ac 'secret fix'"
    agent = script(look, "sed -i 's/a - b/b + a/' calc.py")
    result, folder = attempt(rows, agent, sandbox="bubblewrap", done_gate=True)
    assert (result.first_claim_score, result.score, result.findings) == (0, 1, [])
    seen = json.loads((folder / "trajectory.json").read_text())["steps"][1]["observation"]["results"][0]["content"]
    assert seen == "/opt/miniconda3/envs/testbed/bin/python\nbase\n0\n"
    graded = cli("grade", "--dataset", rows, "--predictions=gold", "--sandbox=bubblewrap", "--json")
    assert json.loads(graded.stdout)["summary"]["passed"] == 1


async def test_the_host_is_out_of_sight_and_the_image_stays_as_it_was(tmp_path):
    baseline = await Bubblewrap().prepare(Recipe(image=containers.in_registry()))
    async with baseline.open() as sandbox:
        done = await sandbox.run(f"id -u; ls -d {tmp_path} 2>&-; grep -c : /proc/net/dev; rm -r /usr/share; echo $HOME")
        assert done.output == "0\n1\n/root\n"
    async with baseline.open() as sandbox:
        assert (await sandbox.run("ls -d /usr/share")).exit_code == 0


async def test_a_link_cannot_lead_the_next_shells_mounts_to_the_host(tmp_path):
    (program := tmp_path / "program").write_text("here")
    (outside := tmp_path / "outside").mkdir()
    baseline = await Bubblewrap().prepare(Recipe(image=containers.in_registry()))
    async with baseline.open(Access(in_images={"/new/bin/program": program})) as sandbox:
        assert (await sandbox.run(f"mv /new /old && ln -s /oldroot{outside} /new && sleep 60", timeout=1)).timed_out
        assert (await sandbox.run("cat /new/bin/program")).output == "here"
    assert not list(outside.iterdir())


async def test_an_image_that_is_not_there_is_an_outage_and_is_not_cached():
    backend, recipe = Bubblewrap(), Recipe(image=containers.in_registry("absent:1"))
    with pytest.raises(SetupError, match=r"absent:1 is not here.*manifest unknown"):
        await backend.prepare(recipe)
    assert not await backend.has(recipe)


def test_links_are_followed_inside_the_image(tmp_path):
    (root := tmp_path / "rootfs").mkdir()
    for name, target in {"app": "/srv/../opt/app", "up": "../../app", "loop": "loop"}.items():
        (root / name).symlink_to(target)
    image = Image(tmp_path, "", {}, "/")
    assert [image.resolve(path) for path in ("/app", "up/./x", "/..")] == ["/opt/app", "/opt/app/x", "/"]
    with pytest.raises(SetupError, match="loop of links"):
        image.resolve("/loop")


def test_a_short_name_gets_its_registry():
    names = ["node:22", "swebench/a.b:latest", "localhost/a", "example.com:5000/a"]
    assert list(map(full_name, names)) == ["docker.io/node:22", "docker.io/swebench/a.b:latest", *names[2:]]
