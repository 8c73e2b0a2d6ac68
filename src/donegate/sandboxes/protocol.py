"""What every back end offers. `tests/sandboxes/test_conformance.py` holds them all to it."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol, runtime_checkable

from donegate.work.changes import Changes, File, digest

MIB = 1024**2
KILLED = 137
"""The exit code of a command that was killed."""


@dataclass(frozen=True)
class Completed:
    exit_code: int | None
    """None when the command ran out of time."""
    output: str
    """Standard output and standard error together. The middle of a long one is left out."""

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None


@dataclass(frozen=True)
class Access:
    """What a sandbox may reach of the host. By default, nothing but its programs."""

    network: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()
    """Folders or files, shown read-only at the paths that they have on the host."""
    in_images: Mapping[str, Path] = field(default_factory=dict)
    """Files and folders of the host, by the paths at which an image shows them read-only."""


@dataclass(frozen=True)
class Recipe:
    """How a task's workspace comes about."""

    files: Mapping[str, File] = field(default_factory=dict)
    setup: str | None = None
    image: str | None = None
    workdir: str | None = "/workspace"
    """In an image. None stands for the image's own repository: /testbed, or else its working folder."""
    profile: str = ""
    """Bash that sets the environment of every command after the setup."""
    forget_future: bool = False
    """Remove from the repository whatever does not lead up to HEAD."""
    build: tuple[Path, float] | None = None
    """The folder with the Dockerfile that makes `image`, and the seconds that it may take."""
    memory_mb: int | None = None
    whole_machine: bool = False
    """The work is all that is in the container and runs there, as in Harbor.

    The image is used as it is, with its ENTRYPOINT and without a git repository. A sandbox has ports of its own, and
    a time-out ends only the command.
    """

    @cached_property
    def digest(self) -> str:
        parts = self.setup, self.image, self.workdir, self.profile, self.forget_future, self.memory_mb
        return digest(self.files, *parts, self.whole_machine)


class Sandbox(Protocol):
    workdir: str
    """The workspace's absolute path, as commands see it."""

    async def run(
        self, command: str, *, stdin: bytes = b"", timeout: float | None = None, log: Path | None = None
    ) -> Completed:
        """Run bash code in the workspace, and append all its output to `log`.

        A time-out or a cancellation ends every process in the sandbox, or in a `whole_machine` only the command.
        Its files stay.
        """

    async def read(self, path: str) -> bytes:
        """Raises FileNotFoundError if `path` is no readable file."""

    async def write(self, path: str, data: bytes) -> None:
        """Creates the folders on the way."""

    async def changes(self) -> Changes:
        """How the workspace differs from the baseline."""


@runtime_checkable
class Listening(Protocol):
    """A sandbox that donegate can serve from outside, whatever its network."""

    async def listen(self) -> socket.socket:
        """A socket that listens on the sandbox's own loopback."""


class Baseline(Protocol):
    """A workspace after its setup, out of any agent's reach."""

    @property
    def key(self) -> str:
        """Names the content and the surroundings, in every process alike. What was found out about a baseline,
        such as its tests' results, may be kept under it."""

    def open(
        self, access: Access | None = None, changes: Changes | None = None
    ) -> AbstractAsyncContextManager[Sandbox]:
        """A fresh copy, with `changes` applied. Nothing of it outlives the block."""


@dataclass(frozen=True)
class Limits:
    """What one sandbox may use up."""

    memory_mb: int = 8192
    max_processes: int = 4096
    disk_mb: int = 20480

    def of(self, recipe: Recipe) -> "Limits":
        return replace(self, memory_mb=recipe.memory_mb or self.memory_mb)


class Backend(ABC):
    """One kind of sandbox. Making one must be cheap, and must work also where the sandbox does not."""

    isolates: ClassVar[bool] = True
    listens: ClassVar[bool] = False
    """Its sandboxes are `Listening`, and know `Access.in_images`."""

    def __init__(self, hidden: Iterable[Path] = (), limits: Limits | None = None) -> None:
        """`hidden` are the paths on this machine that no sandbox may see, such as the tasks' folders."""
        self.hidden, self.limits = frozenset(hidden), limits or Limits()

    def supports(self, recipe: Recipe) -> bool:
        """Whether it could prepare the recipe, on a machine where it works."""
        return recipe.image is None

    def problem(self, *, image: bool) -> str | None:
        """Why it can't run a task with an image, or one without, on this machine. None if it can."""
        return None

    def own_network_problem(self) -> str | None:
        """Why a `whole_machine` can't have a way out to the network here. None if it can."""
        return None

    @abstractmethod
    async def prepare(self, recipe: Recipe) -> Baseline:
        """Run the recipe's setup, unless its result is in the cache."""

    async def has(self, recipe: Recipe) -> bool:
        """Whether the recipe's image is here already, or without one the result of its setup."""
        return False

    def diagnose(self, name: str) -> Iterator[tuple[str, bool, str]]:
        """For `donegate doctor`: what was looked at, whether it works, and how to mend it or what it is good for."""
        problem = self.problem(image=not self.supports(Recipe()))
        yield name, not problem, problem or f"runs tasks with --sandbox {name}"
