"""With an image: its files are the lowest layer of an overlay on `/`, and what the setup wrote is the next.

The workspace is an overlay of its own on one plain folder, so that the agent's changes can be read from outside.
"""

import shutil
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import anyio

from donegate.errors import SandboxError
from donegate.sandboxes import cache, images, services, setups
from donegate.sandboxes.bubblewrap.program import KERNEL_FILES, WrappedShell, inside, overlay
from donegate.sandboxes.bubblewrap.view import View
from donegate.sandboxes.bubblewrap.way_out import NAME_SERVER, WayOut
from donegate.sandboxes.compare import compare
from donegate.sandboxes.copies import copy, write_if_plain
from donegate.sandboxes.host import setup_access, stamp
from donegate.sandboxes.images import Image
from donegate.sandboxes.piped import Piped
from donegate.sandboxes.protocol import Access, Baseline, Limits, Recipe, Sandbox
from donegate.sandboxes.scratch import remove, scratch_folder
from donegate.sandboxes.shell import starts_afresh
from donegate.work.changes import Changes, digest

# Root, with its usual rights over files. It is the only user, so tar and apt must not try to be another.
_ROOT = "--uid 0 --gid 0 --cap-add CAP_DAC_OVERRIDE --cap-add CAP_FOWNER --cap-add CAP_CHOWN"
_LOW_PORTS = ("--cap-add", "CAP_NET_BIND_SERVICE")
_ONE_USER = {"TAR_OPTIONS": "--no-same-owner"}
_APT = 'APT::Sandbox::User "root";\n'


async def prepare(recipe: Recipe, view: View, limits: Limits) -> Baseline:
    assert recipe.image is not None
    image = await images.pulled(recipe.image)
    has_testbed = not recipe.whole_machine and (image.root / image.resolve("/testbed")[1:]).is_dir()
    workdir = image.resolve(recipe.workdir or ("/testbed" if has_testbed else image.workdir))
    profile = recipe.profile + services.starting(image.entrypoint) * recipe.whole_machine
    plain = _Baseline(view, limits, image, workdir, profile, recipe.whole_machine)
    if not (recipe.files or recipe.setup or recipe.forget_future) and plain.workspace.is_dir():
        return plain

    async def build(folder: Path) -> None:
        """In the cache itself: the marks by which a layer hides files don't survive a move to another disk."""
        if workdir != "/" and plain.workspace.is_dir():
            await copy(plain.workspace, folder / "workspace")
        (folder / "workspace").mkdir(exist_ok=True)
        sandbox = _Sandbox(replace(plain, profile="", whole_machine=False), folder, setup_access(), is_setup=True)
        with cache.using(image.entry):
            async with sandbox.running(Changes().with_files(recipe.files)):
                await setups.set_up(sandbox, recipe)
        for leftover in ("root.work", "settings"):
            remove(folder / leftover)

    entry = setups.entry_of(recipe, ["bubblewrap", image.id])
    return replace(plain, setup=await entry.made(setups.about(recipe), build))


@dataclass(frozen=True)
class _Baseline:
    view: View
    limits: Limits
    image: Image
    workdir: str
    profile: str
    whole_machine: bool
    setup: Path | None = None

    @cached_property
    def key(self) -> str:
        setup = self.setup and stamp(self.setup)
        return digest({}, "bubblewrap", self.image.id, self.workdir, self.profile, setup, self.limits)

    @property
    def workspace(self) -> Path:
        return self.setup / "workspace" if self.setup else self.image.root / self.workdir[1:]

    @asynccontextmanager
    async def open(self, access: Access | None = None, changes: Changes | None = None) -> AsyncIterator[Sandbox]:
        with ExitStack() as entries:
            for entry in filter(None, (self.image.entry, self.setup)):
                entries.enter_context(cache.using(entry))
            async with scratch_folder() as folder:
                (folder / "workspace").mkdir()  # empty means untouched; missing would mean deleted
                if self.workdir != "/":
                    changes = write_if_plain(changes, self.workspace, folder / "workspace")
                async with _Sandbox(self, folder, access or Access()).running_on_overlays(changes) as sandbox:
                    yield sandbox


class _Sandbox(WrappedShell):
    def __init__(self, baseline: _Baseline, folder: Path, access: Access, *, is_setup: bool = False) -> None:
        # The image's variables are set inside: LD_PRELOAD and its like must not reach bwrap, which runs on the host.
        env = {"PATH": images.USUAL_PATH, **_ONE_USER, **access.env}
        super().__init__(baseline.workdir, env, baseline.profile, folder, baseline.limits)
        self._baseline, self._access, self._is_setup = baseline, access, is_setup
        self._shares_network = access.network and not baseline.whole_machine
        self._way_out: WayOut | None = None
        self._is_on_an_overlay = not baseline.whole_machine
        _write_settings(folder / "settings", access.network)
        if baseline.whole_machine:
            (folder / "settings/etc/resolv.conf").write_text(NAME_SERVER)
            # If donegate runs with SIGINT ignored, every process would inherit that and pass for a background one.
            self._launcher = ("env", "--default-signal=INT")
            self._keep_services()

    async def _connect(self, shell: Piped) -> None:
        if self._access.network and not self._shares_network:
            self._way_out = WayOut(inside(shell))
            await self._way_out.opened()

    async def _settle(self) -> None:
        way_out, self._way_out = self._way_out, None
        if way_out:
            await way_out.close()
        await super()._settle()

    async def _is_wrecked(self) -> bool:
        return await starts_afresh(self._baseline)

    def _options(self) -> list[str]:
        baseline, folder, access = self._baseline, self._folder, self._access
        layers = [baseline.image.root, *([baseline.setup / "root"] if baseline.setup else []), folder / "settings"]
        options = [*_ROOT.split(), *_LOW_PORTS * baseline.whole_machine, *overlay(layers, folder / "root", "/")]
        if self.workdir != "/" and self._is_setup:
            options += ["--bind", str(folder / "workspace"), self.workdir]
        elif self.workdir != "/":
            options += overlay([baseline.workspace], folder / "workspace", self.workdir)
        options += [*KERNEL_FILES, *baseline.view.of(access.folders)]
        for place, path in access.in_images.items():
            options += baseline.view.showing(path, Path(place))
        for name, value in baseline.image.env.items():
            options += ["--setenv", name, value] * (name not in access.env)
        for place in (self.workdir, *map(str, access.folders), *access.in_images):
            _clear_the_way(folder / "root", place)
        return options

    async def changes(self) -> Changes:
        if self.workdir == "/":
            raise SandboxError("the image has neither /testbed nor a working folder, so it has no workspace")
        old, new = self._baseline.workspace, self._folder / "workspace"
        return await anyio.to_thread.run_sync(lambda: compare(old, new, overlay=True))


def _write_settings(layer: Path, network: bool) -> None:
    """What a container engine would provide."""
    (layer / "etc/apt/apt.conf.d").mkdir(parents=True)
    (layer / "etc/apt/apt.conf.d/00-one-user").write_text(_APT)
    (layer / "etc/hosts").write_text("127.0.0.1 localhost\n::1 localhost\n")
    for name in ("hosts", "resolv.conf") if network else ():
        with suppress(FileNotFoundError):
            shutil.copyfile(f"/etc/{name}", layer / "etc" / name)


def _clear_the_way(upper: Path, place: str) -> None:
    """bwrap makes the folders for a mount, and a link left by the shell before could lead it to the host's."""
    for name in Path(place).parts[1:]:
        if (upper := upper / name).is_symlink():
            upper.unlink()
