"""A baseline's key stays the same until its content or its surroundings change."""

import os
import subprocess
import sys

import pytest

from donegate.runs.settings import SandboxSettings
from donegate.runs.verifying import for_checks
from donegate.sandboxes.cache import Entry
from donegate.sandboxes.local import Local
from donegate.sandboxes.protocol import Limits, Recipe
from donegate.work.changes import File

pytestmark = pytest.mark.anyio

KEY_IN_ANOTHER_PROCESS = """
import anyio
from donegate.sandboxes.local import Local
from donegate.sandboxes.protocol import Recipe
print(anyio.run(Local().prepare, Recipe()).key)
"""


async def test_the_key_follows_the_recipe(backend):
    recipes = [Recipe({"a": File(b"1")}), Recipe({"a": File(b"2")}), Recipe({"a": File(b"1")}, profile="export A=1")]
    keys = [(await backend.prepare(recipe)).key for recipe in recipes]
    assert len(set(keys)) == 3
    assert (await backend.prepare(recipes[0])).key == keys[0]


async def test_another_process_finds_the_same_key():
    key = (await Local().prepare(Recipe())).key
    assert subprocess.check_output([sys.executable, "-c", KEY_IN_ANOTHER_PROCESS], text=True).strip() == key


async def test_the_key_follows_the_surroundings(tmp_path, monkeypatch):
    (programs := tmp_path / "tools/bin").mkdir(parents=True)
    (packages := tmp_path / "tools/lib/python3.12/site-packages").mkdir(parents=True)
    for folder in (programs, packages):
        os.utime(folder, (1, 1))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{programs}")
    monkeypatch.setenv("DONEGATE_CACHE_DIR", str(tmp_path / "cache"))
    first = await Local().prepare(Recipe())
    keys = [first.key, for_checks(first, SandboxSettings(check_network=True)).key]
    keys.append((await Local(limits=Limits(memory_mb=512)).prepare(Recipe())).key)
    for installed in (programs / "go", packages / "plugin.py"):
        installed.touch()
        keys.append((await Local().prepare(Recipe())).key)
    [setup] = Entry.all()
    assert setup.prune()  # a setup that runs again may install newer packages
    keys.append((await Local().prepare(Recipe())).key)
    assert len(set(keys)) == len(keys)
