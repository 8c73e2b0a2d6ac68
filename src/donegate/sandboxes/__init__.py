"""Places where commands run, behind one protocol."""

from typing import TYPE_CHECKING, Literal

from donegate.errors import InputError
from donegate.registry import Registry
from donegate.sandboxes.protocol import Backend

# `--sandbox auto` takes the first of these that isolates, suits the task and works here.
SANDBOXES: Registry[type[Backend]] = Registry(
    "sandboxes",
    {
        "docker": "donegate.sandboxes.container:Docker",
        "podman": "donegate.sandboxes.container:Podman",
        "bubblewrap": "donegate.sandboxes.bubblewrap:Bubblewrap",
        "local": "donegate.sandboxes.local:Local",
    },
    fits=lambda part: isinstance(part, type) and issubclass(part, Backend),
    must_be="a subclass of donegate.Backend",
)

if TYPE_CHECKING:
    SandboxName = str
else:  # The help lists the built-in names. Looking for added ones would slow it down.
    SandboxName = Literal[("auto", *SANDBOXES.built_in)] | str


def check_sandbox_name(name: object, opening: str = "--sandbox must be") -> None:
    if not isinstance(name, str) or (name != "auto" and name not in SANDBOXES):
        raise InputError(f"{opening} one of auto, {', '.join(SANDBOXES.names())}, not {name!r}")
