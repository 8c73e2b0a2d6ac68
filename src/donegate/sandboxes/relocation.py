"""Make a copy of a workspace refer to itself.

Virtual environments and editable installs record their absolute path, so a plain copy would silently test the
original. The copy's path has the same length as the original's, which makes it safe to replace in binaries too.
"""

import mmap
import os
import stat
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Relocation:
    origin: str
    """Where the setup ran."""
    paths: list[str]
    """The files and links that say so."""

    @staticmethod
    def find(folder: Path) -> "Relocation":
        paths = [
            os.path.relpath(path, folder)
            for top in ("workspace", "home")
            for parent, folders, files in os.walk(folder / top)
            for name in folders + files
            if _mentions(path := Path(parent, name), bytes(folder))
        ]
        return Relocation(str(folder), paths)

    def move_to(self, folder: Path) -> None:
        old, new = os.fsencode(self.origin), bytes(folder)
        for path in (folder / name for name in self.paths):
            if not os.path.lexists(path):  # a download cache, which was not stored
                continue
            status = path.lstat()
            if path.is_symlink():
                target = bytes(path.readlink()).replace(old, new)
                path.unlink()
                path.symlink_to(os.fsdecode(target))
            else:
                path.chmod(0o600)
                path.write_bytes(path.read_bytes().replace(old, new))
                path.chmod(stat.S_IMODE(status.st_mode))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)


def _mentions(path: Path, text: bytes) -> bool:
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        return text in bytes(path.readlink())
    if not stat.S_ISREG(status.st_mode) or status.st_size == 0:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(text) >= 0
