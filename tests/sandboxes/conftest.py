from dataclasses import replace

import pytest

from donegate.sandboxes.backends import new_backend
from donegate.sandboxes.bubblewrap import Bubblewrap, has_overlays, on_host
from donegate.sandboxes.local import Local
from donegate.sandboxes.protocol import Recipe
from tests.support import containers, require
from tests.support.workspace import FILES


class InImage:
    def __init__(self, backend, image=containers.IMAGE):
        self.backend, self.image = backend, image

    async def prepare(self, recipe):
        return await self.backend.prepare(replace(recipe, image=self.image))


@pytest.fixture(params=["local", "bubblewrap", "bubblewrap-overlay", "bubblewrap-image", "docker", "podman"])
def backend(request):
    if request.param == "local":
        return Local()
    if request.param in ("docker", "podman"):
        return InImage(new_backend(containers.engine(request.param)))
    if request.param == "bubblewrap-image":
        return InImage(Bubblewrap(), containers.in_registry())
    request.getfixturevalue("with_bubblewrap")
    if request.param == "bubblewrap-overlay":  # which workspaces of a few files go without
        require(has_overlays(), "this bubblewrap has no overlays")
        request.getfixturevalue("monkeypatch").setattr(on_host, "copy_if_small", lambda *_: False)
    return Bubblewrap()


@pytest.fixture
async def baseline(backend):
    return await backend.prepare(Recipe(FILES))


@pytest.fixture
async def sandbox(baseline):
    async with baseline.open() as sandbox:
        yield sandbox
