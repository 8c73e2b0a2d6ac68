import os

import pytest

from donegate.sandboxes import bubblewrap
from tests.support import require


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["DONEGATE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def with_bubblewrap():
    require(bubblewrap.problem() is None, f"bubblewrap does not work: {bubblewrap.problem()}")
