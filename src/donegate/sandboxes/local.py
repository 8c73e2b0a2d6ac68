"""No isolation: commands run as the user, in a copy of the workspace, with a clean environment and home."""

import json
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import anyio

from donegate.errors import Pruned
from donegate.sandboxes import cache, setups
from donegate.sandboxes.compare import compare
from donegate.sandboxes.copies import copy, write_if_plain
from donegate.sandboxes.heavy import off_the_loop
from donegate.sandboxes.host import Programs, setup_access, stamp
from donegate.sandboxes.host_shell import LimitedShell
from donegate.sandboxes.loopback import listen_here
from donegate.sandboxes.protocol import Access, Backend, Baseline, Limits, Recipe, Sandbox
from donegate.sandboxes.relocation import Relocation
from donegate.sandboxes.scratch import scratch_folder, scratch_root
from donegate.work.changes import Change, Changes, File, digest


class Local(Backend):
    isolates = False
    listens = True

    @cached_property
    def _programs(self) -> Programs:
        return Programs.find()

    async def prepare(self, recipe: Recipe) -> Baseline:
        async def build(folder: Path) -> None:
            builder = _Baseline(folder, self._programs, self.limits, Relocation(str(folder), []), profile="")
            async with _Sandbox(builder, folder, setup_access()).running() as sandbox:
                await setups.set_up(sandbox, recipe)
            found = await anyio.to_thread.run_sync(Relocation.find, folder)
            (folder / "relocation.json").write_text(json.dumps(vars(found)))

        entry = await setups.cached(self._entry(recipe), recipe, build)
        with cache.using(entry):
            relocation, made = Relocation(**json.loads((entry / "relocation.json").read_text())), stamp(entry)
        key = digest({}, "local", made, self.limits, self._programs.state())
        return _Baseline(entry, self._programs, self.limits, relocation, recipe.profile, key, made)

    async def has(self, recipe: Recipe) -> bool:
        return self._entry(recipe).path.exists()

    def _entry(self, recipe: Recipe) -> cache.Entry:
        return setups.entry_of(recipe, ["local", str(len(bytes(scratch_root()))), *self._programs.fingerprint()])


@dataclass(frozen=True)
class _Baseline:
    entry: Path
    programs: Programs
    limits: Limits
    relocation: Relocation
    profile: str
    key: str = ""
    made: tuple[str, int] | None = None

    @asynccontextmanager
    async def open(self, access: Access | None = None, changes: Changes | None = None) -> AsyncIterator[Sandbox]:
        with cache.using(self.entry):
            if stamp(self.entry) != self.made:  # and so it has other paths to replace
                raise Pruned(f"{self.entry} was made anew during the run")
            async with scratch_folder() as folder:
                for name in ("workspace", "home"):
                    await copy(self.entry / name, folder / name)
                if self.relocation.paths:
                    await anyio.to_thread.run_sync(self.relocation.move_to, folder)
                changes = changes and await _moved(changes, self.relocation.origin, str(folder))
                changes = write_if_plain(changes, self.entry / "workspace", folder / "workspace")
                async with _Sandbox(self, folder, access or Access()).running(changes) as sandbox:
                    yield sandbox


class _Sandbox(LimitedShell):
    def __init__(self, baseline: _Baseline, folder: Path, access: Access) -> None:
        places = {"HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp")}
        env = {**baseline.programs.env, **access.env, **places}
        super().__init__(str(folder / "workspace"), env, baseline.profile, folder, baseline.limits)
        self._baseline = baseline

    async def listen(self) -> socket.socket:
        return listen_here()

    async def changes(self) -> Changes:
        found = await anyio.to_thread.run_sync(compare, self._baseline.entry / "workspace", Path(self.workdir))
        return await _moved(found, str(self._folder), self._baseline.relocation.origin)


async def _moved(changes: Changes, old: str, new: str) -> Changes:
    return await off_the_loop(lambda: _with_path_replaced(changes, old, new), changes)


def _with_path_replaced(changes: Changes, old: str, new: str) -> Changes:
    def moved(file: File) -> File:
        return replace(file, data=file.data.replace(os.fsencode(old), os.fsencode(new)))

    paths = {path: Change(one.before, one.after and moved(one.after)) for path, one in changes.paths.items()}
    paths = {path: change for path, change in paths.items() if change.before != change.after}
    return replace(
        changes,
        paths=paths,
        ignored=changes.ignored.intersection(paths),
        installed={path: moved(file) for path, file in changes.installed.items()},
    )
