"""What a sandbox without an image borrows from the host: its programs and, for a setup, its package settings."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from donegate.sandboxes.protocol import Access

_PACKAGE_VARIABLES = re.compile(
    r"(PIP|UV|NPM_CONFIG|COREPACK|SSL_CERT)_.*|(HTTPS?|NO|ALL)_PROXY|GO(PROXY|SUMDB|PRIVATE)"
    r"|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO",
    re.IGNORECASE,
)
# These say where to install, which is for the setup to decide.
_PLACE_VARIABLES = re.compile(r".*_(CACHE|DIR|PREFIX|TARGET|USER|HOME|ENVIRONMENT|PYTHON)$", re.IGNORECASE)
_PACKAGE_FILES = {
    "PIP_CONFIG_FILE": (".config/pip/pip.conf", ".pip/pip.conf"),
    "NPM_CONFIG_USERCONFIG": (".npmrc",),
    "UV_CONFIG_FILE": (".config/uv/uv.toml",),
}


@dataclass(frozen=True)
class Programs:
    env: dict[str, str]
    folders: tuple[Path, ...]
    """What they need besides /usr."""

    @staticmethod
    def find() -> "Programs":
        # The last entry is for machines whose only Python is the one that runs donegate.
        entries = [*os.environ.get("PATH", os.defpath).split(os.pathsep), f"{sys.base_prefix}/bin"]
        path = [
            folder
            for folder in dict.fromkeys(map(Path, entries))
            if folder.is_absolute() and os.access(folder, os.R_OK | os.X_OK) and not _is_personal(folder)
        ]
        env = {"PATH": os.pathsep.join(map(str, path)), "LANG": "C.UTF-8", "TERM": "dumb"}
        folders = {needed for folder in path for needed in _needs(folder)}
        if Path(sys.prefix) in folders:  # its pytest loads our plug-in, which an editable install keeps elsewhere
            folders.add(Path(__file__).parents[1])
        rustup = Path(os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"))
        if os.path.isdir(rustup):
            env["RUSTUP_HOME"] = str(rustup)
            folders.add(rustup)
        outermost = (f for f in folders if folders.isdisjoint(f.parents) and not _is_system(f))
        return Programs(env, tuple(sorted(outermost)))

    def fingerprint(self) -> list[str]:
        """A setup's result links to the interpreters that made it, and is no use with others."""
        found = (shutil.which(name, path=self.env["PATH"]) for name in ("python3", "python", "node"))
        return [os.path.realpath(program) for program in found if program]

    def state(self) -> list[object]:
        """Changes when a program or a Python package is installed, upgraded or removed, as its folder's time does."""
        places = [Path(folder) for folder in self.env["PATH"].split(os.pathsep)]
        for root in (Path("/usr"), Path("/usr/local"), *self.folders):
            with suppress(OSError):
                places += sorted(root.glob("lib/python3*/*-packages"))
        return [self.env, *map(stamp, places)]


def stamp(path: Path) -> tuple[str, int]:
    """Tells a folder from an earlier one at the same path."""
    with suppress(OSError):
        return str(path), path.stat().st_mtime_ns
    return str(path), 0


def setup_access() -> Access:
    """The network, with the user's mirrors, proxies and certificates."""
    env = {
        name: value
        for name, value in os.environ.items()
        if _PACKAGE_VARIABLES.fullmatch(name) and (name == "SSL_CERT_DIR" or not _PLACE_VARIABLES.match(name))
    }
    for name, places in _PACKAGE_FILES.items():
        for place in places:
            if os.path.isfile(Path.home() / place):
                env.setdefault(name, str(Path.home() / place))
    named = [value for value in env.values() if value.startswith("/")]
    paths = dict.fromkeys(map(Path, [*named, "/etc/pip.conf", "/etc/xdg/pip", "/etc/npmrc", "/etc/uv"]))
    return Access(True, env, tuple(p for p in paths if os.path.exists(p) and not _is_personal(p)))


def _needs(folder: Path) -> Iterator[Path]:
    """A folder of the PATH, and the installations that the links in it lead to."""
    yield from installation_of(folder) or [folder]
    if not _is_system(folder) or folder == Path("/usr/local/bin"):
        with suppress(OSError):
            for link in folder.iterdir():
                if link.is_symlink() and os.path.isfile(link):
                    target = link.resolve()
                    yield from installation_of(target.parent) or [target]


def installation_of(folder: Path) -> list[Path]:
    """The whole of a virtual environment, a version manager or a toolchain, given its folder of programs."""
    root = folder.parent
    if folder.name not in ("bin", "shims") or _is_personal(root):
        return []
    with suppress(OSError):
        base = re.search(r"^home *= *(/.*)$", (root / "pyvenv.cfg").read_text(errors="replace"), re.MULTILINE)
        return [root, *(installation_of(Path(base[1])) if base and Path(base[1]) != folder else [])]
    is_toolchain = os.path.isdir(root / "lib") and not os.path.exists(root / ".git")
    return [root] if is_toolchain or folder.name == "shims" else []


def _is_personal(folder: Path) -> bool:
    home = Path.home()
    return folder in (home, home / ".local", *home.parents, Path("/tmp"))


def _is_system(path: Path) -> bool:
    return path.parts[1] in ("usr", "bin", "sbin", "lib", "lib64")
