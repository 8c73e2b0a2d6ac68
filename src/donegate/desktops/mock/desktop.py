"""The window behind the `Desktop` protocol."""

import json
from collections.abc import Sequence
from xml.etree import ElementTree

from donegate.desktops.mock.settings import FILE
from donegate.desktops.mock.window import SIZE, Window
from donegate.desktops.protocol import Action, Observation
from donegate.errors import DesktopError
from donegate.sandboxes.protocol import Completed


class MockDesktop:
    """It serves one trial at a time."""

    def __init__(self) -> None:
        self._window = Window()

    async def reset(self) -> None:
        self._window = Window()

    async def observe(self) -> Observation:
        from donegate.desktops.mock.drawing import screenshot  # Pillow is slow to load

        return Observation(screenshot(self._window), SIZE, _tree(self._window))

    async def act(self, action: Action) -> None:
        self._window.act(action)

    async def run(self, command: str | Sequence[str], *, shell: bool = False) -> Completed:
        raise DesktopError("the simulated desktop runs no commands")

    async def read(self, path: str) -> bytes:
        if path != FILE:
            raise FileNotFoundError(path)
        return json.dumps(self._window.applied).encode()


def _tree(window: Window) -> str:
    root = ElementTree.Element("window", name="Settings")
    for element in window.elements():
        node = ElementTree.SubElement(root, element.role, name=element.name, state=" ".join(element.state))
        node.attrib.update(zip(("x", "y", "width", "height"), map(str, element.box), strict=True))
        if element.value is not None:
            node.set("value", element.value)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode")
