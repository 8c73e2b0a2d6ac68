import json
import os
import shutil
import subprocess

import pytest

from donegate.errors import SandboxError
from donegate.sandboxes import images
from donegate.sandboxes.local import Local
from donegate.sandboxes.protocol import Recipe
from tests.support import containers
from tests.support.tasks import calc


@pytest.fixture
def cache(cli, tmp_path, monkeypatch):
    """The command's JSON, for a cache of this test's own and with no engine in reach."""
    monkeypatch.setenv("DONEGATE_CACHE_DIR", str(tmp_path / "cache"))
    (programs := tmp_path / "no-programs").mkdir()
    return lambda *arguments: json.loads(cli("cache", *arguments, "--json", env={"PATH": str(programs)}).stdout)


def abouts(entries):
    return sorted(entry["about"] for entry in entries)


@pytest.mark.anyio
async def test_prune_spares_what_is_fresh_or_in_use(cache, tmp_path):
    assert cache()["entries"] == []
    old, busy = [await Local().prepare(Recipe(setup=setup)) for setup in (": old", "head -c 2M /dev/urandom >busy")]
    entries = {entry["about"]: entry for entry in cache()["entries"]}
    assert entries["head -c 2M /dev/urandom >busy"]["bytes"] > 2_000_000 > entries[": old"]["bytes"]
    os.utime(tmp_path / "cache/locks" / entries[": old"]["name"], (0, 0))
    assert abouts(cache("prune")["removed"]) == [": old"]
    with pytest.raises(SandboxError, match="taken out of the cache"):
        await old.open().__aenter__()
    async with busy.open():
        assert cache("prune", "--unused-days=0")["removed"] == []
    assert len(cache("prune", "--unused-days=0")["removed"]) == 1
    assert list((tmp_path / "cache/setups").iterdir()) == []


@pytest.mark.anyio
async def test_images_are_listed_and_pruned(cache, write):
    name, folder = containers.in_registry("tiny:1"), write({"root/note": "hello"})
    layer = shutil.make_archive(folder / "layer", "tar", folder / "root")
    subprocess.run(
        ["skopeo", "copy", "-q", "--dest-tls-verify=false", f"tarball:{layer}", f"docker://{name}"], check=True
    )
    assert ((await images.pulled(name)).root / "note").read_text() == "hello"
    assert [(entry["kind"], entry["about"]) for entry in cache("prune", "--unused-days=0")["removed"]] == [
        ("image", name)
    ]
    assert cache()["entries"] == []


def test_an_engines_baselines_are_listed_and_pruned(engine, write, attempt, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("DONEGATE_CACHE_DIR", str(tmp_path / "cache"))
    task = write(calc(f'image = "{containers.IMAGE}"', f'setup = ": {tmp_path.name}"', 'gate = "true"'), "task")
    attempt(task, "noop", sandbox=engine)
    [lock] = (tmp_path / "cache/locks").iterdir()
    os.utime(lock, (0, 0))
    [removed] = json.loads(cli("cache", "prune", "--json").stdout)["removed"]
    assert (removed["kind"], removed["about"].endswith(tmp_path.name)) == (engine, True)


def test_the_table_and_a_wrong_age(cli, tmp_path):
    env = {"DONEGATE_CACHE_DIR": str(tmp_path / "cache"), "PATH": str(tmp_path)}
    (tmp_path / "cache/downloads").mkdir(parents=True)
    (tmp_path / "cache/downloads/abc").write_bytes(b"x" * 1_000_000)
    shown = cli("cache", env=env).stdout
    assert "download" in shown
    assert "1 entry, 1.0 MB" in shown
    assert cli("cache", "prune", "--unused-days=-1", env=env).returncode == 2
