"""Without an image: the host's programs, read-only, around an overlay of the baseline's workspace and home."""

import os
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from donegate.sandboxes import cache, setups
from donegate.sandboxes.bubblewrap.program import KERNEL_FILES, WrappedShell, has_overlays, overlay
from donegate.sandboxes.bubblewrap.view import View
from donegate.sandboxes.compare import compare
from donegate.sandboxes.copies import copy, copy_if_small, write_if_plain
from donegate.sandboxes.host import setup_access, stamp
from donegate.sandboxes.protocol import Access, Baseline, Limits, Recipe, Sandbox
from donegate.sandboxes.scratch import scratch_folder
from donegate.work.changes import Changes, digest

# The same paths in the setup and in every trial, so whatever records them stays right.
_PLACES = {"workspace": "/workspace", "home": "/home/agent"}


def entry_of(recipe: Recipe, view: View) -> cache.Entry:
    return setups.entry_of(recipe, ["bubblewrap", *view.programs.fingerprint()])


async def prepare(recipe: Recipe, view: View, limits: Limits) -> Baseline:
    async def build(folder: Path) -> None:
        async with _Sandbox(_Baseline(view, limits, folder, "", False), folder, setup_access()).running() as sandbox:
            await setups.set_up(sandbox, recipe)

    entry = await setups.cached(entry_of(recipe, view), recipe, build)
    use_overlay = not os.environ.get("DONEGATE_NO_OVERLAY") and has_overlays()
    key = digest({}, "bubblewrap", stamp(entry), limits, view.programs.state())
    return _Baseline(view, limits, entry, recipe.profile, use_overlay, key)


@dataclass(frozen=True)
class _Baseline:
    view: View
    limits: Limits
    entry: Path
    profile: str
    overlay: bool
    key: str = ""

    @asynccontextmanager
    async def open(self, access: Access | None = None, changes: Changes | None = None) -> AsyncIterator[Sandbox]:
        with cache.using(self.entry):
            async with scratch_folder() as folder:
                overlaid = {name for name in _PLACES if not await self._copied(name, folder)}
                changes = write_if_plain(changes, self.entry / "workspace", folder / "workspace")
                sandbox = _Sandbox(self, folder, access or Access(), overlaid)
                async with (sandbox.running_on_overlays if overlaid else sandbox.running)(changes):
                    yield sandbox

    async def _copied(self, name: str, folder: Path) -> bool:
        """A few files are copied sooner than an overlay is mounted."""
        if not self.overlay:
            await copy(self.entry / name, folder / name)
        elif not copy_if_small(self.entry / name, folder / name):
            (folder / name).mkdir()  # empty means untouched; missing would mean deleted
            return False
        return True


class _Sandbox(WrappedShell):
    def __init__(self, baseline: _Baseline, folder: Path, access: Access, overlaid: Collection[str] = ()) -> None:
        env = {**baseline.view.programs.env, "HOME": _PLACES["home"], "USER": "agent", **access.env}
        super().__init__(_PLACES["workspace"], env, baseline.profile, folder, baseline.limits)
        self._baseline, self._access, self._overlaid = baseline, access, overlaid
        self._shares_network, self._is_on_an_overlay = access.network, "workspace" in overlaid

    def _options(self) -> list[str]:
        baseline, folder = self._baseline, self._folder
        options = ["--uid", "1000", "--gid", "1000", *KERNEL_FILES]
        options += ["--bind", str(folder / "tmp"), "/tmp", "--symlink", "/tmp", "/var/tmp"]
        for name, place in _PLACES.items():
            own = folder / name
            options += (
                overlay([baseline.entry / name], own, place) if name in self._overlaid else ["--bind", str(own), place]
            )
        return [*options, *baseline.view.of_programs(self._access), "--remount-ro", "/"]

    async def changes(self) -> Changes:
        old, new = self._baseline.entry / "workspace", self._folder / "workspace"
        return await anyio.to_thread.run_sync(lambda: compare(old, new, overlay=self._is_on_an_overlay))
