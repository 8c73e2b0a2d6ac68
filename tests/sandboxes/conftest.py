from dataclasses import replace

import pytest

from donegate.sandboxes.bubblewrap import Bubblewrap, has_overlays
from donegate.sandboxes.container import Containers
from donegate.sandboxes.local import Local
from tests.support import containers, require


class InImage:
    def __init__(self, backend, image=containers.IMAGE):
        self.backend, self.image = backend, image

    async def prepare(self, recipe):
        return await self.backend.prepare(replace(recipe, image=self.image))


@pytest.fixture(params=["local", "bubblewrap", "bubblewrap-copy", "bubblewrap-image", "docker", "podman"])
def backend(request):
    if request.param == "local":
        return Local()
    if request.param in ("docker", "podman"):
        return InImage(Containers(containers.engine(request.param)))
    if request.param == "bubblewrap-image":
        return InImage(Bubblewrap(), containers.in_registry())
    request.getfixturevalue("with_bubblewrap")
    if request.param == "bubblewrap-copy":
        request.getfixturevalue("monkeypatch").setenv("DONEGATE_NO_OVERLAY", "1")
        return Bubblewrap()
    require(has_overlays(), "this bubblewrap has no overlays")
    return Bubblewrap()
