"""Find an agent program on the host, and all that a sandbox must be shown to run it."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from donegate.agents.programs.base import Program
from donegate.errors import InputError
from donegate.sandboxes.host import installation_of
from donegate.sandboxes.protocol import Access
from donegate.text import printable

_NODE_IN_IMAGES = "/donegate/node"  # out of the way of the image's own, which its tests may need


@dataclass(frozen=True)
class Installation:
    path: Path
    start: str
    """Bash that starts it."""
    access: Access

    @staticmethod
    def find(program: type[Program], own_build: Path | None) -> "Installation":
        found = shutil.which(str(own_build or program.executable))
        if own_build and os.path.isfile(own_build):
            found = str(own_build)
        if not found:
            if own_build:
                raise InputError(f"--agent-program {own_build}: there is no such program")
            raise InputError(
                f"`{program.executable}` is not installed; run `{program.install}`, or pass --agent-program"
            )
        path = Path(found).resolve()
        with path.open("rb") as file:
            first_line = file.readline(200)
        folders = _folders(path)
        if path.suffix not in (".js", ".mjs", ".cjs") and not (first_line.startswith(b"#!") and b"node" in first_line):
            return Installation(path, quote(str(path)), Access(folders=folders))
        if not (node := _node()):
            raise InputError(f"{path} needs Node.js, which is not installed")
        start = f'"$([ -e {_NODE_IN_IMAGES} ] && echo {_NODE_IN_IMAGES} || echo {quote(str(node))})" {quote(str(path))}'
        return Installation(path, start, Access(folders=folders, in_images={_NODE_IN_IMAGES: node}))

    def identity(self) -> dict[str, str]:
        """What the run records, so that results can be traced to a build."""
        version = self._published_version() or self._spoken_version()
        return {"path": str(self.path), "version": printable(version[-200:]) or "unknown", "sha256": self._hash()}

    @property
    def _package(self) -> Path | None:
        return next((folder for folder in self.path.parents[:2] if (folder / "package.json").exists()), None)

    def _published_version(self) -> str:
        """Of an installed npm package. Asking the program itself can take seconds."""
        if self._package and "node_modules" in self._package.parts:
            with suppress(OSError, ValueError, LookupError, TypeError):
                return str(json.loads((self._package / "package.json").read_bytes())["version"])
        return ""

    def _spoken_version(self) -> str:
        with tempfile.TemporaryDirectory() as home, suppress(subprocess.TimeoutExpired):
            done = subprocess.run(
                ["bash", "-c", self._version_command()],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={"PATH": os.environ.get("PATH", os.defpath), "HOME": home},
                cwd=home,
                timeout=120,
                check=False,
            )
            if done.returncode == 0:
                return done.stdout.decode(errors="replace").strip()
        return ""

    def _version_command(self) -> str:
        python = self.path.with_name("python")
        if not (self.path.parents[1] / "pyvenv.cfg").exists():
            return f"{self.start} --version"
        owner = f"e.dist.version for e in entry_points(group='console_scripts', name={self.path.name!r})"
        return f"{quote(str(python))} -c {quote(f'from importlib.metadata import *; print(*({owner}))')}"

    def _hash(self) -> str:
        """Of the file that is started. In an npm package that may be a mere launcher, so there the whole package
        counts, with the packages named after it that hold its native builds."""
        files = [self.path]
        if package := self._package:
            installed = package.parent.glob(f"{package.name}*") if "node_modules" in package.parts else []
            roots = sorted(installed) or [self.path.parent]
            files = [path for root in roots for path in sorted(root.rglob("*")) if path.is_file()]
        digest = hashlib.sha256()
        for path in files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()


def _folders(path: Path) -> tuple[Path, ...]:
    for name in ("node_modules", "package.json"):  # the outermost, since packages reach for their neighbours
        for folder in reversed(path.parents[:-1]):
            if folder.name == name or (name == "package.json" and folder != Path.home() and (folder / name).exists()):
                return (folder,)
    whole = [folder for folder in installation_of(path.parent) if folder != Path("/usr")]
    return tuple(whole) if (path.parents[1] / "pyvenv.cfg").exists() else (path,)


def _node() -> Path | None:
    """The real file, behind any version manager's shim."""
    try:
        done = subprocess.run(["node", "-p", "process.execPath"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return Path(done.stdout.strip())
