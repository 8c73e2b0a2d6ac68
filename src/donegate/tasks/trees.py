"""A folder of a task, read into memory."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from donegate.errors import InputError
from donegate.files import LARGEST_DATA, check_size
from donegate.work.changes import FOLDER, File
from donegate.work.folders import CACHE_NAMES

_MOST_ENTRIES = 500_000


def read_tree(root: Path) -> dict[str, File]:
    try:
        leaves, size = [], 0
        for path, status in _leaves(root):  # all are measured before any is read
            leaves.append((path, status))
            check_size(size := size + status.st_size, LARGEST_DATA, root)
            if len(leaves) > _MOST_ENTRIES:
                raise InputError(f"{root}: it holds more than {_MOST_ENTRIES:,} files, which is the limit")
        return {str(path.relative_to(root)): _read_file(path, status.st_mode, root) for path, status in leaves}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None


def _leaves(root: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Files, links and empty folders."""
    pending = [root] if root.is_dir() else []
    while pending:
        folder = pending.pop()
        entries = [path for path in folder.iterdir() if path.name not in CACHE_NAMES]
        if not entries and folder != root:
            yield folder, folder.stat()
        for path in entries:
            if stat.S_ISDIR((status := path.lstat()).st_mode):
                pending.append(path)
            else:
                yield path, status


def _read_file(path: Path, mode: int, root: Path) -> File:
    if stat.S_ISDIR(mode):
        return FOLDER
    if stat.S_ISLNK(mode):
        target = os.readlink(path)
        if os.path.isabs(target) or not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
            raise InputError(f"{path}: this link leads outside the workspace, to {target}")
        return File(os.fsencode(target), stat.S_IFLNK | 0o777)
    if not stat.S_ISREG(mode):
        raise InputError(f"{path}: this is neither a file, a folder nor a link")
    # Only what git keeps of a mode, so that a task is the same in every checkout.
    return File(path.read_bytes(), stat.S_IFREG | (0o755 if mode & 0o100 else 0o644))
