"""Find an agent's changes from the host, by comparing its files with the baseline. Its git is never asked."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from donegate.sandboxes.collect import collect
from donegate.sandboxes.tree import GROWTH, Entry, join, kept_mode
from donegate.work.changes import Changes, File, blob_id

# The agent's processes may still be running, so nothing is reached by a path that they could turn into a link.
_NO_LINKS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENXIO, errno.EISDIR)  # or of another kind now
_CHUNK = 1024**2


def compare(baseline: Path, workspace: Path, *, overlay: bool = False) -> Changes:
    """With `overlay`, `workspace` is an overlay's upper folder, which holds only what was touched."""
    # Other trials read the baseline meanwhile, so its modes are never changed, not even for a moment.
    with closing(_HostTree(baseline, unlocks=False)) as old, closing(_HostTree(workspace, unlocks=True)) as new:
        return collect(old, _Overlay(old, new) if overlay else new)


class _OpenFolder(NamedTuple):
    name: str
    descriptor: int
    locked_mode: int | None
    """The mode to put back."""


class _HostTree:
    """With `unlocks`, what its owner may not read is made readable for as long as it is being read."""

    def __init__(self, root: Path, *, unlocks: bool) -> None:
        self.unreadable: set[str] = set()
        self._root, self._unlocks = str(root), unlocks
        self._way: list[_OpenFolder] = []
        """From the root down to the folder that was used last."""

    def entries(self, folder: str) -> dict[str, Entry]:
        found = {}
        with self._unless_gone(folder):
            descriptor = self._enter(folder)
            for name in os.listdir(descriptor):
                with suppress(FileNotFoundError):
                    status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                    found[name] = Entry(kept_mode(status.st_mode), status.st_size, status.st_mtime)
        return found

    def read(self, files: Mapping[str, Entry]) -> dict[str, File]:
        found = {}
        for path, entry in files.items():
            with self._unless_gone(path):
                if stat.S_ISLNK(entry.mode):
                    folder, _, name = path.rpartition("/")
                    found[path] = File(os.readlink(os.fsencode(name), dir_fd=self._enter(folder)), entry.mode)
                    continue
                with self._open_file(path) as file:
                    status = os.fstat(file.fileno())
                    if stat.S_ISREG(status.st_mode):
                        data = file.read(min(status.st_size, entry.size + GROWTH))
                        found[path] = File(data, kept_mode(status.st_mode), status.st_mtime)
        return found

    def blob_id(self, path: str, entry: Entry) -> str | None:
        with self._unless_gone(path), self._open_file(path) as file:
            return blob_id((file.read(_CHUNK) or b"" for _ in range(0, entry.size, _CHUNK)), entry.size)
        return None

    def is_opaque(self, folder: str) -> bool:
        """Whether, in an overlay's upper folder, it hides the lower one of its name."""
        try:
            return os.getxattr(self._enter(folder), "user.overlay.opaque") == b"y"
        except OSError as error:
            return error.errno in _GONE

    def close(self) -> None:
        self._leave(0)

    @contextmanager
    def _unless_gone(self, path: str) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            self.unreadable.add(path)
        except OSError as error:
            if error.errno not in _GONE:
                raise

    def _open_file(self, path: str) -> BinaryIO:
        folder, _, name = path.rpartition("/")
        parent = self._enter(folder)
        return open(name, "rb", opener=lambda *_: self._open(name, 0, parent))

    def _enter(self, folder: str) -> int:
        names = [self._root, *folder.split("/")] if folder else [self._root]
        shared = 0
        while shared < min(len(names), len(self._way)) and self._way[shared].name == names[shared]:
            shared += 1
        self._leave(shared)
        for name in names[shared:]:
            descriptor = self._open(name, os.O_DIRECTORY, self._way[-1].descriptor if self._way else None)
            status = os.fstat(descriptor)
            mode = stat.S_IMODE(status.st_mode)
            is_locked = self._unlocks and mode & 0o500 != 0o500 and status.st_uid == os.geteuid()
            self._way.append(_OpenFolder(name, descriptor, mode if is_locked else None))
            if is_locked:
                os.chmod(descriptor, mode | 0o500)
        return self._way[-1].descriptor

    def _leave(self, depth: int) -> None:
        while len(self._way) > depth:
            _, descriptor, locked_mode = self._way.pop()
            if locked_mode is not None:
                os.chmod(descriptor, locked_mode)
            os.close(descriptor)

    def _open(self, name: str, flags: int, folder: int | None) -> int:
        try:
            return os.open(name, _NO_LINKS | flags, dir_fd=folder)
        except PermissionError:
            if not self._unlocks:
                raise
        with _readable(name, folder):
            return os.open(name, _NO_LINKS | flags, dir_fd=folder)


@contextmanager
def _readable(name: str, folder: int | None) -> Iterator[None]:
    with ExitStack() as undo:
        if hasattr(os, "O_PATH"):
            # Such a descriptor takes no permission, and holds on to the file whatever becomes of its name.
            pinned = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
            undo.callback(os.close, pinned)
            mode, chmod = os.fstat(pinned).st_mode, partial(os.chmod, f"/proc/self/fd/{pinned}")
        else:  # macOS, whose chmod can leave links alone
            mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
            chmod = partial(os.chmod, name, dir_fd=folder, follow_symlinks=False)
        if not stat.S_ISLNK(mode):
            chmod(stat.S_IMODE(mode) | 0o400)
            undo.callback(chmod, stat.S_IMODE(mode))
        yield


class _Overlay:
    """The workspace as the agent saw it: an upper folder on the baseline."""

    def __init__(self, lower: _HostTree, upper: _HostTree) -> None:
        self.unreadable = upper.unreadable
        self._lower, self._upper = lower, upper
        self._untouched: set[str] = set()
        """The paths seen so far that the baseline alone holds."""
        self._merged: set[str] = set()
        """The folders seen so far in which the baseline's files show through."""

    def entries(self, folder: str) -> dict[str, Entry]:
        is_untouched = folder in self._untouched
        upper = {} if is_untouched else self._upper.entries(folder)
        found = {}
        is_reached = not folder or folder.rpartition("/")[0] in self._merged
        if is_untouched or (is_reached and not self._upper.is_opaque(folder)):
            self._merged.add(folder)
            for name, entry in self._lower.entries(folder).items():
                if name not in upper:
                    found[name] = Entry(entry.mode, entry.size, entry.modified, touched=False)
                    self._untouched.add(join(folder, name))
        touched = True if folder in self._merged else None  # it may be a mere copy, as `renames.py` makes
        for name, entry in upper.items():
            if not stat.S_ISCHR(entry.mode):  # which stands for a deletion
                found[name] = Entry(entry.mode, entry.size, entry.modified, touched)
        return found

    def read(self, files: Mapping[str, Entry]) -> dict[str, File]:
        found: dict[str, File] = {}
        for path, entry in files.items():
            found |= self._layer_of(path).read({path: entry})
        return found

    def blob_id(self, path: str, entry: Entry) -> str | None:
        return self._layer_of(path).blob_id(path, entry)

    def _layer_of(self, path: str) -> _HostTree:
        return self._lower if path in self._untouched else self._upper
