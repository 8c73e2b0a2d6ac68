"""Find an agent's changes by comparing its files with the baseline. Its git is never asked."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from donegate.errors import UnusableWork
from donegate.work.changes import FOLDER, Change, Changes, File
from donegate.work.folders import CACHE_NAMES, DEPENDENCY_NAMES

MOST_BYTES = 256 * 1024**2
MOST_PATHS = 100_000
_DEEPEST = 100
_LONGEST_PATH = 800

# The agent's processes may still be running, so nothing is reached by a path that they could turn into a link.
_NO_LINKS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def compare(baseline: Path, workspace: Path, *, overlay: bool = False) -> Changes:
    """With `overlay`, `workspace` is an overlay's upper folder, which holds only what was touched."""
    comparison = _Comparison()
    with _Folder.open(baseline) as old, _Folder.open(workspace) as new:
        comparison.walk("", old, new, overlay)
    return comparison.changes()


def is_cache(name: str, inside: Collection[str] = ()) -> bool:
    """`inside` holds the names in the folder, if it is one."""
    return name in CACHE_NAMES or name.endswith((".pyc", ".egg-info")) or "CACHEDIR.TAG" in inside


def is_installed(name: str, inside: Collection[str]) -> bool:
    return name in DEPENDENCY_NAMES or any(
        entry in ("pyvenv.cfg", "conda-meta") or entry.endswith(".dist-info") for entry in inside
    )


class _Folder:
    """An open folder. One that is missing or unreadable is empty."""

    def __init__(self, descriptor: int | None) -> None:
        self.descriptor = descriptor
        self.names = set() if descriptor is None else set(os.listdir(descriptor))

    @staticmethod
    @contextmanager
    def open(name: str | Path, parent: "_Folder | None" = None) -> "Iterator[_Folder]":
        descriptor = None
        if parent is None or name in parent.names:
            with suppress(*_GONE):
                descriptor = _open(name, os.O_DIRECTORY, parent.descriptor if parent else None)
        try:
            yield _Folder(descriptor)
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def status(self, name: str) -> os.stat_result | None:
        with suppress(*_GONE):
            if name in self.names:
                return os.stat(name, dir_fd=self.descriptor, follow_symlinks=False)
        return None

    def read(self, name: str) -> File | None:
        """None also for a pipe, a socket, or the device that stands for a deletion in an overlay."""
        mode = status.st_mode if (status := self.status(name)) else 0
        with suppress(*_GONE):
            if stat.S_ISDIR(mode):
                return FOLDER
            if stat.S_ISLNK(mode):
                return File(os.readlink(os.fsencode(name), dir_fd=self.descriptor), stat.S_IFLNK | 0o777)
            if status and stat.S_ISREG(mode):
                with open(_open(name, 0, self.descriptor), "rb") as file:
                    data = file.read(min(status.st_size, MOST_BYTES + 1))
                return File(data or b"", stat.S_IFREG | mode & 0o777, status.st_mtime)
        return None

    def replaces_lower(self) -> bool:
        try:
            return self.descriptor is None or os.getxattr(self.descriptor, "user.overlay.opaque") == b"y"
        except OSError:
            return False


_GONE = (FileNotFoundError, NotADirectoryError, PermissionError)


def _open(name: str | Path, flags: int, folder: int | None) -> int:
    try:
        return os.open(name, _NO_LINKS | flags, dir_fd=folder)
    except OSError:
        if stat.S_ISLNK(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode):
            raise NotADirectoryError(name) from None
        raise


class Tally:
    """Collects changes, up to a size that is safe to hold."""

    def __init__(self) -> None:
        self.paths: dict[str, Change] = {}
        self.edited_dependencies: list[str] = []
        self._bytes = 0

    def record(self, path: str, before: File | None, after: File | None) -> None:
        if path.count("/") > _DEEPEST or len(path) > _LONGEST_PATH:
            raise UnusableWork(f"folders are nested too deeply under {path[:80]}")
        if before != after:
            self.paths[path] = Change(before, after)
            self._bytes += len(after.data) if after else 0
            if self._bytes > MOST_BYTES or len(self.paths) > MOST_PATHS:
                raise UnusableWork(f"the changes exceed {MOST_BYTES >> 20} MiB or {MOST_PATHS} files, at {path}")

    def changes(self) -> Changes:
        return Changes(dict(sorted(self.paths.items())), tuple(sorted(self.edited_dependencies)))


class _Comparison(Tally):
    def walk(self, prefix: str, old: _Folder, new: _Folder, overlay: bool) -> None:
        overlay = overlay and not new.replaces_lower()
        for name in new.names if overlay else old.names | new.names:
            if is_cache(name):
                continue
            with _Folder.open(name, old) as was, _Folder.open(name, new) as now:
                # The baseline says what a folder is, or a planted marker file would hide the edits in it.
                inside = was.names if name in old.names else now.names
                if is_installed(name, inside):
                    self._walk_installed(f"{prefix}{name}/", was, now)
                elif not is_cache(name, inside):
                    self.record(prefix + name, old.read(name), new.read(name))
                    if was.names or now.names:
                        self.walk(f"{prefix}{name}/", was, now, overlay and was.descriptor is not None)

    def _walk_installed(self, prefix: str, old: _Folder, new: _Folder) -> None:
        """Only for the record, so size and time decide what is read, and tools' own dot files are passed over."""
        for name in old.names & new.names:
            before, after = old.status(name), new.status(name)
            if not before or not after or is_cache(name) or name.startswith("."):
                continue
            if stat.S_ISDIR(before.st_mode):
                with _Folder.open(name, old) as was, _Folder.open(name, new) as now:
                    self._walk_installed(f"{prefix}{name}/", was, now)
            elif (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns) and (
                new.read(name) not in (None, old.read(name))
            ):
                self.edited_dependencies.append(prefix + name)
