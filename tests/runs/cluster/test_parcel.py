import shutil

import pytest

import donegate
from donegate.runs.baselines import Baselines
from donegate.runs.settings import Settings
from donegate.tasks.trees import read_tree
from tests.support.cluster import require_ray


@pytest.fixture
def parcels():
    require_ray()
    from donegate.runs.cluster import parcel

    return parcel


def test_the_folders_that_images_are_built_from_travel(parcels, write, tmp_path):
    files = {"environment/Dockerfile": "FROM a", "environment/data/rows": "1", "tests/Dockerfile": "FROM b"}
    folder = write(files | {"instruction.md": "Go.", "task.toml": '[verifier]\nenvironment_mode = "separate"'}, "task")
    (folder / "environment/data/rows").chmod(0o755)
    (folder / "environment/link").symlink_to("data/rows")
    [task], contexts = donegate.load_tasks(folder), [read_tree(folder / name) for name in ("environment", "tests")]
    parcel = parcels.pack(task)
    shutil.rmtree(folder)
    arrived = parcels.unpack(parcel, {}, tmp_path)
    assert [read_tree(recipe.build[0]) for recipe in (arrived.recipe, arrived.tests.recipe)] == contexts
    assert (arrived.recipe.image, arrived.recipe.digest) == (task.recipe.image, task.recipe.digest)


def test_all_of_a_nodes_trials_share_its_baselines(parcels, tmp_path):
    drivers, nodes = (Baselines("local", Settings(), frozenset()) for _ in range(2))
    assert parcels.unpack(parcels.pack([drivers]), {"local": nodes}, tmp_path)[0] is nodes
