"""Linux namespaces through bubblewrap: the host's programs, read-only, around an overlay of the baseline."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import anyio
from anyio.abc import Process

from donegate.grading.changes import Changes
from donegate.sandboxes import setups
from donegate.sandboxes.compare import compare
from donegate.sandboxes.host import Programs, setup_access
from donegate.sandboxes.protocol import Access, Baseline, Recipe, Sandbox
from donegate.sandboxes.scratch import copy_into, remove, scratch_folder
from donegate.sandboxes.shell import ShellSandbox

# The same paths in the setup and in every trial, so whatever records them stays right.
_PLACES = {"workspace": "/workspace", "home": "/home/agent"}

# The shell is process 1: nothing inside can kill it, and nothing inside outlives it.
_ISOLATION = (
    "--unshare-all --unshare-user --uid 1000 --gid 1000 --hostname localhost --cap-drop ALL"
    " --as-pid-1 --die-with-parent --new-session --proc /proc --dev /dev --tmpfs /var/tmp"
)
# Not all of /etc, which holds secrets too.
_SYSTEM_SETTINGS = (
    "alternatives ld.so.* localtime hosts nsswitch.conf resolv.conf protocols services os-release mime.types"
    " ssl/certs ssl/openssl.cnf pki/tls/certs pki/ca-trust ca-certificates crypto-policies fonts"
    " java* maven/m2.conf maven/logging php python3* perl"
)
_ACCOUNTS = {"passwd": "agent:x:1000:1000::/home/agent:/bin/bash\n", "group": "agent:x:1000:\n"}

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_REMEDY = """\
AppArmor keeps bubblewrap from making user namespaces. Allow it with:
  echo 'abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}' | sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser -r /etc/apparmor.d/bwrap"""


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, hidden: Iterable[Path] = ()) -> None:
        """`hidden` stays out of sight even where it lies inside a folder that is shown."""
        self.program = shutil.which("bwrap") or "bwrap"
        self.programs = Programs.find()
        self.overlay = not os.environ.get("DONEGATE_NO_OVERLAY") and has_overlays()
        self._hidden = {path.resolve() for path in (*hidden, setups.cache_folder())}
        self.view = [*_system(), *self._masks(Path("/usr")), *self.show(self.programs.folders)]

    async def prepare(self, recipe: Recipe) -> Baseline:
        async def build(folder: Path) -> None:
            async with _Sandbox(
                _Baseline(self, folder, "", overlay=False), folder, setup_access()
            ).running() as sandbox:
                await setups.set_up(sandbox, recipe)
            for name in _ACCOUNTS:
                (folder / name).unlink()

        return _Baseline(self, await setups.cached(self._key(recipe), recipe, build), recipe.profile, self.overlay)

    async def has(self, recipe: Recipe) -> bool:
        return (setups.cache_folder() / "setups" / self._key(recipe)).exists()

    def _key(self, recipe: Recipe) -> str:
        return setups.key(recipe, [self.name, *self.programs.fingerprint()])

    def show(self, paths: Iterable[Path]) -> Iterator[str]:
        for path in paths:
            real = path.resolve()
            if self._hidden.isdisjoint([real, *real.parents]):
                yield from ("--ro-bind", str(real), str(path), *self._masks(path))

    def _masks(self, shown: Path) -> Iterator[str]:
        real = shown.resolve()
        for secret in self._hidden:
            if secret.is_relative_to(real) and secret.exists() and self._hidden.isdisjoint(secret.parents):
                mask = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", "/dev/null"]
                yield from (*mask, str(shown / secret.relative_to(real)))


@dataclass(frozen=True)
class _Baseline:
    backend: Bubblewrap
    entry: Path
    profile: str
    overlay: bool

    @asynccontextmanager
    async def open(self, access: Access | None = None, changes: Changes | None = None) -> AsyncIterator[Sandbox]:
        async with scratch_folder() as folder:
            if self.overlay:
                (folder / "workspace").mkdir()  # empty means untouched; missing would mean deleted
            else:
                await copy_into(folder, *(self.entry / name for name in _PLACES))
            async with _Sandbox(self, folder, access or Access()).running(changes) as sandbox:
                yield sandbox


class _Sandbox(ShellSandbox):
    workdir = _PLACES["workspace"]

    def __init__(self, baseline: _Baseline, folder: Path, access: Access) -> None:
        super().__init__(baseline.profile)
        self._backend, self._entry, self._overlay = baseline.backend, baseline.entry, baseline.overlay
        self._folder, self._access = folder, access

    async def _spawn(self) -> Process:
        backend, folder, access = self._backend, self._folder, self._access
        command = [backend.program, *_ISOLATION.split(), *(["--share-net"] if access.network else [])]
        command += ["--bind", str(folder / "tmp"), "/tmp"]
        for name, place in _PLACES.items():
            own = folder / name
            command += _overlay(self._entry / name, own, place) if self._overlay else ["--bind", str(own), place]
        command += [*backend.view, *backend.show(access.folders)]
        for name, text in _ACCOUNTS.items():
            (folder / name).write_text(text)
            command += ["--ro-bind", str(folder / name), f"/etc/{name}"]
        command += ["--remount-ro", "/", "--chdir", "/", "bash", "--norc"]
        # Variables are handed down, not put on the command line, where every user could read a key.
        env = {**backend.programs.env, "HOME": _PLACES["home"], "USER": "agent", **access.env}
        return await anyio.open_process(command, env=env, start_new_session=True)

    async def _kill(self, shell: Process) -> None:
        try:  # Killed from the inside out, bubblewrap exits only after every process is gone.
            children = Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text()
            os.kill(int(children.split()[0]), signal.SIGKILL)
        except (OSError, IndexError):
            with suppress(ProcessLookupError):
                shell.kill()

    async def changes(self) -> Changes:
        old, new = self._entry / "workspace", self._folder / "workspace"
        return await anyio.to_thread.run_sync(lambda: compare(old, new, overlay=self._overlay))


def _overlay(lower: Path, upper: Path, place: str) -> list[str]:
    work = upper.with_suffix(".work")
    upper.mkdir(exist_ok=True)
    work.mkdir(exist_ok=True)
    return ["--overlay-src", str(lower), "--overlay", str(upper), str(work), place]


def _system() -> Iterator[str]:
    yield from ("--ro-bind", "/usr", "/usr")
    for path in map(Path, ("/bin", "/sbin", "/lib", "/lib32", "/lib64")):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        elif path.exists():
            yield from ("--ro-bind", str(path), str(path))
    for pattern in _SYSTEM_SETTINGS.split():
        for path in Path("/etc").glob(pattern):
            yield from ("--ro-bind-try", str(path), str(path))


@cache
def problem() -> str | None:
    """Why bubblewrap can't be used here and how to mend that, or None if it can."""
    if not (program := shutil.which("bwrap")):
        return "bwrap is not installed. It needs Linux; on Debian and Ubuntu: sudo apt install bubblewrap"
    complaint = _try([])
    return complaint and f"{complaint}\n{remedy(program, _APPARMOR_SWITCH)}"


def remedy(program: str, apparmor_switch: Path) -> str:
    with suppress(OSError):
        if apparmor_switch.read_text().strip() == "1":
            return _APPARMOR_REMEDY.format(program=os.path.realpath(program))
    return (
        "bubblewrap needs user namespaces. Check `sysctl user.max_user_namespaces`; a Docker container needs"
        " --security-opt with each of seccomp=unconfined, apparmor=unconfined and systempaths=unconfined."
    )


@cache
def has_overlays() -> bool:
    """Tried for real: the version, the kernel and the file system of the scratch folder all have a say."""
    folder = Path(tempfile.mkdtemp())
    try:
        (folder / "lower/folder").mkdir(parents=True)
        replace_a_folder = "rmdir /workspace/folder && mkdir /workspace/folder"
        return _try(_overlay(folder / "lower", folder / "upper", "/workspace"), replace_a_folder) is None
    finally:
        remove(folder)


def _try(options: Sequence[str], script: str = ":") -> str | None:
    command = ["bwrap", *_ISOLATION.split(), *_system(), *options, "/bin/sh", "-c", script]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return None if done.returncode == 0 else done.stderr.strip() or f"bwrap exited with {done.returncode}"
