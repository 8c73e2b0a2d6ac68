import pytest

from donegate.runs.baselines import Baselines
from donegate.runs.settings import Settings
from donegate.sandboxes.cache import Entry
from donegate.sandboxes.container import OwnImage
from donegate.sandboxes.protocol import Recipe
from tests.support import containers

pytestmark = pytest.mark.anyio

SETUP = "pwd >made-at"


@pytest.fixture(autouse=True)
def cache_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("DONEGATE_CACHE_DIR", str(tmp_path / "cache"))


async def works(baseline):
    async with baseline.open() as sandbox:
        return (await sandbox.run('[ "$(cat made-at)" = "$PWD" ]')).exit_code == 0


@pytest.mark.usefixtures("with_bubblewrap")
@pytest.mark.parametrize("kind", ["local", "bubblewrap"])
@pytest.mark.parametrize("another_run_makes_it", [False, True])
async def test_a_pruned_baseline_is_made_again(kind, another_run_makes_it):
    baseline = await Baselines(kind, Settings(), frozenset()).get(Recipe(setup=SETUP))
    assert [entry.prune() for entry in Entry.all()] == [True]
    if another_run_makes_it:
        await Baselines(kind, Settings(), frozenset()).get(Recipe(setup=SETUP))
    assert await works(baseline)


async def test_so_is_one_in_an_engines_store(engine, tmp_path):
    recipe = Recipe(setup=f"{SETUP} # {tmp_path}", image=containers.IMAGE)
    baseline = await Baselines(engine, Settings(), frozenset()).get(recipe)
    [lock] = (tmp_path / "cache/locks").iterdir()
    assert OwnImage(engine, f"localhost/donegate-baseline:{lock.name}").prune()
    assert await works(baseline)
