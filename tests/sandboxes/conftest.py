import pytest

from donegate.sandboxes.bubblewrap import Bubblewrap, has_overlays
from donegate.sandboxes.local import Local
from tests.support import require


@pytest.fixture(params=["local", "bubblewrap", "bubblewrap-copy"])
def backend(request):
    if request.param == "local":
        return Local()
    request.getfixturevalue("with_bubblewrap")
    if request.param == "bubblewrap-copy":
        return Bubblewrap(overlay=False)
    require(has_overlays(), "this bubblewrap has no overlays")
    return Bubblewrap()
