"""Images without a daemon: skopeo pulls one and umoci unpacks it, once, into the cache."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import anyio

from donegate.errors import SetupError
from donegate.sandboxes.cache import Entry, using
from donegate.sandboxes.scratch import remove
from donegate.text import shorten

USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PULL_TIMEOUT = 7200


@dataclass(frozen=True)
class Image:
    entry: Path
    id: str
    env: dict[str, str]
    workdir: str
    entrypoint: tuple[str, ...] = ()

    @property
    def root(self) -> Path:
        return self.entry / "rootfs"

    def resolve(self, path: str) -> str:
        """An absolute path without links, where a link leads to the image's files and never to the host's."""
        done: list[str] = []
        due, links = path.split("/"), 0
        while due:
            if (name := due.pop(0)) == "..":
                del done[-1:]
            elif name not in ("", ".") and (place := self.root.joinpath(*done, name)).is_symlink():
                if (links := links + 1) > 40:
                    raise SetupError(f"{path} is a loop of links in the image")
                target = os.readlink(place)
                done, due = [] if target.startswith("/") else done, [*target.split("/"), *due]
            elif name not in ("", "."):
                done.append(name)
        return "/" + "/".join(done)


def full_name(image: str) -> str:
    """With the registry that Docker assumes, and that Podman refuses to."""
    return image if re.match(r"(localhost|[^/]*[.:][^/]*)/", image) else f"docker.io/{image}"


def entry_of(name: str) -> Entry:
    return Entry("image", hashlib.sha256(full_name(name).encode(errors="replace")).hexdigest()[:32])


async def pulled(name: str) -> Image:
    async def pull(folder: Path) -> None:
        # A name with a tag and a digest means the digest, and skopeo refuses to be told both.
        source = re.sub(r":[\w.-]+@", "@", full_name(name))
        # As with Docker, a registry on this machine needs no certificate.
        plain = ["--src-tls-verify=false"] if re.match(r"(localhost|127\.0\.0\.1)(:\d+)?/", source) else []
        await _call(name, folder, "skopeo", "copy", "--quiet", *plain, f"docker://{source}", "oci:packed:image")
        await _call(name, folder, "umoci", "raw", "unpack", "--rootless", "--image=packed:image", "rootfs")
        [listed] = json.loads((folder / "packed/index.json").read_bytes())["manifests"]
        manifest = json.loads(_blob(folder, listed["digest"]).read_bytes())
        _blob(folder, manifest["config"]["digest"]).rename(folder / "config.json")
        await anyio.to_thread.run_sync(remove, folder / "packed")

    entry = await entry_of(name).made(full_name(name), pull)
    with using(entry):
        text = (entry / "config.json").read_bytes()
    config = json.loads(text).get("config") or {}
    env = dict(variable.partition("=")[::2] for variable in config.get("Env") or ())
    identity = hashlib.sha256(text).hexdigest()
    workdir, entrypoint = config.get("WorkingDir") or "/", tuple(config.get("Entrypoint") or ())
    return Image(entry, identity, {"PATH": USUAL_PATH, "HOME": "/root", **env}, workdir, entrypoint)


def _blob(folder: Path, digest: str) -> Path:
    return folder.joinpath("packed/blobs", *digest.split(":"))


async def _call(image: str, folder: Path, *command: str) -> None:
    with anyio.move_on_after(_PULL_TIMEOUT):
        done = await anyio.run_process(
            command, cwd=folder, stdin=subprocess.DEVNULL, check=False, start_new_session=True
        )
        if done.returncode == 0:
            return
        said = shorten(done.stderr.decode(errors="replace").strip(), 2000)
        raise SetupError(f"the image {image} is not here, and `{command[0]}` failed: {said}")
    raise SetupError(f"`{command[0]}` took over {_PULL_TIMEOUT} s for the image {image}")


def problem() -> str | None:
    missing = [program for program in ("skopeo", "umoci") if not shutil.which(program)]
    return f"on Debian and Ubuntu: sudo apt install {' '.join(missing)}" if missing else None
