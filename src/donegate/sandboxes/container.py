"""Docker and Podman, through their own commands. A baseline is an image; a sandbox is a container of it."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from shlex import quote

import anyio
from anyio.abc import Process

from donegate.errors import Pruned, SandboxError, SetupError
from donegate.sandboxes import services, setups
from donegate.sandboxes.cache import exclusively
from donegate.sandboxes.guests import python_as_guest
from donegate.sandboxes.host import setup_access
from donegate.sandboxes.images import full_name
from donegate.sandboxes.inside import changes_from_inside
from donegate.sandboxes.loopback import HELPER_ARGUMENTS, listen_through
from donegate.sandboxes.piped import Piped
from donegate.sandboxes.protocol import MIB, Access, Backend, Baseline, Recipe, Sandbox
from donegate.sandboxes.shell import ShellSandbox, starts_afresh
from donegate.sandboxes.watch import Watch
from donegate.text import shorten
from donegate.work.changes import Changes, digest

# Process 1 of each container. It ends when its input does, so the container goes when donegate is killed.
# On each line it kills all else, with built-ins alone: that works even when no process can be started.
_KEEPER = "echo; while read -r; do kill -9 -1 2>/dev/null; echo; done"
_MEETING = "/donegate/meeting"
_PATIENCE = 120
_WATCH = Watch(pause=5)
# The runtime writes this file as it makes the container, so all that is younger is the agent's.
_BIRTH_MARK = "/etc/hostname"


class Containers(Backend):
    name: str
    """The engine's program."""
    listens = sys.platform == "linux"  # elsewhere the containers run in a virtual machine, on another kernel

    def supports(self, recipe: Recipe) -> bool:
        return recipe.image is not None

    def problem(self, *, image: bool) -> str | None:
        return problem(self.name)

    def diagnose(self, name: str) -> Iterator[tuple[str, bool, str]]:
        yield name, not problem(self.name), problem(self.name) or "runs tasks and rows that have an image"

    async def prepare(self, recipe: Recipe) -> Baseline:
        assert recipe.image is not None
        if recipe.build:
            await self._build(recipe.image, *recipe.build)
        limited = type(self)(self.hidden, self.limits.of(recipe))
        plain = _Baseline(limited, await self._image_id(recipe.image), recipe.workdir or "", recipe.profile)
        if not plain.workdir:
            where = "pwd" if recipe.whole_machine else "cd /testbed; pwd"
            find = ("run", "--rm", "--network=none", "--entrypoint=sh", plain.image, "-c", where)
            plain = replace(plain, workdir=await self.call(*find))
        if recipe.whole_machine:
            settings = json.loads(await self.call("image", "inspect", "--format={{json .Config}}", plain.image))
            profile = recipe.profile + services.starting(settings.get("Entrypoint") or ())
            plain = replace(plain, profile=profile, whole_machine=True)
        if not (recipe.files or recipe.setup or recipe.forget_future or recipe.workdir):
            return plain
        key = setups.entry_of(recipe, [plain.image]).name
        built = replace(plain, image=f"localhost/donegate-baseline:{key}")
        async with exclusively(key, setups.about(recipe)):
            if not await self.known_id(built.image):
                files = Changes().with_files(recipe.files)
                async with replace(plain, profile="", whole_machine=False).container(setup_access(), files) as sandbox:
                    await setups.set_up(sandbox, recipe)
                    await self.call("commit", sandbox.name, built.image)
        return replace(built, image=await self.known_id(built.image) or built.image)  # a tag may be made anew

    async def has(self, recipe: Recipe) -> bool:
        return bool(await self.known_id(recipe.image or ""))

    async def _build(self, image: str, context: Path, seconds: float) -> None:
        async with exclusively(image.rpartition(":")[2], str(context)):
            if await self.known_id(image):
                return
            try:
                with anyio.fail_after(seconds):
                    await self.call("build", "--quiet", "--network=host", f"--tag={image}", str(context.resolve()))
            except (SandboxError, TimeoutError) as error:
                raise SetupError(shorten(str(error), 3000) or f"the image took over {seconds:g} s to build") from None

    async def _image_id(self, image: str) -> str:
        if found := await self.known_id(image):
            return found
        try:
            await self.call("pull", "--quiet", "--", full_name(image))
        except SandboxError as error:
            raise SetupError(f"the image {image} is not here, and {error}") from None
        return await self.known_id(image)

    async def known_id(self, image: str) -> str:
        with suppress(SandboxError):
            return await self.call("image", "inspect", "--format={{.Id}}", "--", image)
        return ""

    async def call(self, *arguments: str) -> str:
        done = await anyio.run_process(
            [self.name, *arguments], stdin=subprocess.DEVNULL, check=False, start_new_session=True
        )
        if done.returncode != 0:
            raise SandboxError(f"`{self.name} {arguments[0]}` failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout.decode(errors="replace").strip()


class Docker(Containers):
    name = "docker"


class Podman(Containers):
    name = "podman"


@dataclass(frozen=True)
class _Baseline:
    backend: Containers
    image: str
    workdir: str
    profile: str
    whole_machine: bool = False

    @property
    def key(self) -> str:
        return digest({}, self.backend.name, self.image, self.workdir, self.profile, self.backend.limits)

    @asynccontextmanager
    async def open(self, access: Access | None = None, changes: Changes | None = None) -> AsyncIterator[Sandbox]:
        async with self.container(access or Access(), changes) as sandbox:
            yield sandbox

    @asynccontextmanager
    async def container(self, access: Access, changes: Changes | None = None) -> "AsyncIterator[_Sandbox]":
        backend, limits, name = self.backend, self.backend.limits, f"donegate-{secrets.token_hex(8)}"
        command = [backend.name, "run", "--interactive", "--rm", f"--name={name}", "--label=donegate", "--user=0"]
        command += ["--security-opt=no-new-privileges"]
        if not (access.network and self.whole_machine):  # on the engine's usual network it has ports of its own
            command += [f"--network={'host' if access.network else 'none'}"]
        command += [f"--memory={limits.memory_mb}m", f"--memory-swap={limits.memory_mb}m"]
        command += [f"--pids-limit={limits.max_processes}"]
        command += _volumes({**{str(folder): folder.resolve() for folder in access.folders}, **access.in_images})
        command += ["--entrypoint=bash", self.image, "-c", f"mkdir -p {quote(self.workdir)}; {_KEEPER}"]
        with anyio.CancelScope(shield=True):
            keeper = await anyio.open_process(command, cwd="/", start_new_session=True)
        try:
            if not await _answers(keeper):
                complaint = await _complaint(keeper)
                is_gone = not await backend.known_id(self.image)
                raise (Pruned if is_gone else SandboxError)(f"the container did not start: {complaint}")
            sandbox = _Sandbox(self, name, keeper, access)
            with _WATCH.including(sandbox.look_at_disk):
                async with sandbox.running(changes):
                    yield sandbox
        finally:
            with anyio.CancelScope(shield=True):
                await _end(keeper, backend, name)


class _Sandbox(ShellSandbox):
    def __init__(self, baseline: _Baseline, name: str, keeper: Process, access: Access) -> None:
        # Through the shell's input, since every user can read a command line.
        exports = "".join(f"export {variable}={quote(value)}\n" for variable, value in access.env.items())
        super().__init__(f"{baseline.profile}\n{exports}")
        self.name, self.workdir = name, baseline.workdir
        self._baseline, self._keeper = baseline, keeper
        self._is_on_an_overlay = not baseline.whole_machine
        if baseline.whole_machine:
            self._keep_services()

    async def listen(self) -> socket.socket:
        """The helper runs in a second container on this one's network, since the user may have no right to enter it."""
        baseline, python = self._baseline, python_as_guest(Path(sys.executable))
        command = [baseline.backend.name, "run", "--rm", "--label=donegate", "--user=0", "--no-healthcheck"]
        command += [f"--network=container:{self.name}", "--security-opt=label=disable", *_volumes(python.mounts)]
        helper = [f"--entrypoint={python.command[0]}", baseline.image, *python.command[1:], *HELPER_ARGUMENTS, _MEETING]
        return await listen_through(lambda folder: [*command, *_volumes({_MEETING: folder}), *helper])

    async def _run_beside(self, script: str) -> None:
        await self._baseline.backend.call("exec", self.name, "bash", "-c", script)

    async def _is_wrecked(self) -> bool:
        """A container that is gone may have been removed by its engine."""
        return self._keeper.returncode is None and await starts_afresh(self._baseline)

    def _spawn(self) -> Piped:
        command = [self._baseline.backend.name, "exec", "--interactive", self.name, "bash", "--norc"]
        return Piped(command)

    async def _kill(self, shell: Piped) -> None:
        # Killing the client alone would leave its commands running.
        assert self._keeper.stdin is not None
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError):
            await self._keeper.stdin.send(b"\n")
            await _answers(self._keeper)
        shell.kill()

    def look_at_disk(self) -> None:
        backend = self._baseline.backend
        size = _ask(backend.name, "container", "inspect", "--size", "--format={{.SizeRw}}", self.name) or ""
        if size.isdigit() and int(size) > backend.limits.disk_mb * MIB:
            self._fail_for_disk_use(backend.limits.disk_mb)
            _ask(backend.name, "kill", self.name)

    async def hand_to_agent(self) -> None:
        await super().hand_to_agent()
        if self._is_on_an_overlay:  # or every file that was copied would have to be read to find the changes
            await self.run(f"touch {_BIRTH_MARK}; sleep 0.02")

    async def changes(self) -> Changes:
        return await changes_from_inside(self, _BIRTH_MARK, lambda: self._baseline.container(Access()))


def _volumes(mounts: Mapping[str, Path]) -> list[str]:
    return [f"--volume={path}:{place}:ro" for place, path in mounts.items()]


async def _answers(keeper: Process) -> bool:
    assert keeper.stdout is not None
    with anyio.move_on_after(_PATIENCE), suppress(anyio.EndOfStream):
        return bool(await keeper.stdout.receive())
    return False


async def _complaint(keeper: Process) -> str:
    assert keeper.stderr is not None
    said = b""
    with anyio.move_on_after(5):
        async for chunk in keeper.stderr:
            said += chunk
    return said.decode(errors="replace").strip() or "it gave no answer"


async def _end(keeper: Process, backend: Containers, name: str) -> None:
    assert keeper.stdin is not None
    with suppress(anyio.BrokenResourceError, ConnectionError):
        await keeper.stdin.aclose()
    with anyio.move_on_after(30):
        await keeper.wait()
    if keeper.returncode != 0:
        with anyio.move_on_after(30), suppress(SandboxError):
            await backend.call("rm", "--force", name)
        with suppress(ProcessLookupError):
            keeper.kill()
    await keeper.aclose()


@dataclass(frozen=True)
class OwnImage:
    """One that donegate has made in an engine's store."""

    kind: str
    """The engine."""
    name: str

    @staticmethod
    def all() -> "Iterator[OwnImage]":
        for engine in (engine for engine in (Docker.name, Podman.name) if problem(engine) is None):
            names = _ask(engine, "images", "--format={{.Repository}}:{{.Tag}}") or ""
            own = re.findall(r"^localhost/donegate-(?:baseline|build):\w+$", names, re.MULTILINE)
            yield from (OwnImage(engine, name) for name in sorted(set(own)))

    @property
    def key(self) -> str:
        return self.name.rpartition(":")[2]

    def made_at(self) -> float:
        created = _ask(self.kind, "image", "inspect", "--format={{json .Created}}", self.name)
        return datetime.fromisoformat(created.strip('"')).timestamp() if created else 0

    def size(self) -> int:
        """With the layers that it shares with other images."""
        return int(_ask(self.kind, "image", "inspect", "--format={{.Size}}", self.name) or 0)

    def prune(self) -> bool:
        """The engine refuses while a container uses it."""
        return _ask(self.kind, "rmi", self.name) is not None


def _ask(*command: str) -> str | None:
    done = subprocess.run(command, capture_output=True, check=False, start_new_session=True)
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else None


@cache
def problem(program: str) -> str | None:
    """Why docker or podman can't be used here, or None if it can."""
    if not shutil.which(program):
        return f"{program} is not installed"
    try:
        done = subprocess.run([program, "ps", "--quiet"], capture_output=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return None if done.returncode == 0 else os.fsdecode(done.stderr).strip() or f"`{program} ps` failed"
