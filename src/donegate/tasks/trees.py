"""A folder of a task, read into memory."""

import os
import stat
from pathlib import Path

from donegate.errors import InputError
from donegate.grading.changes import FOLDER, File
from donegate.grading.protected import CACHE_NAMES


def read_tree(root: Path) -> dict[str, File]:
    files: dict[str, File] = {}
    pending = [root] if root.is_dir() else []
    try:
        while pending:
            folder = pending.pop()
            entries = [path for path in folder.iterdir() if path.name not in CACHE_NAMES]
            if not entries and folder != root:
                files[str(folder.relative_to(root))] = FOLDER
            for path in entries:
                if path.is_dir() and not path.is_symlink():
                    pending.append(path)
                else:
                    files[str(path.relative_to(root))] = _read_file(path, root)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    return files


def _read_file(path: Path, root: Path) -> File:
    if path.is_symlink():
        target = os.readlink(path)
        if os.path.isabs(target) or not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
            raise InputError(f"{path}: this link leads outside the workspace, to {target}")
        return File(os.fsencode(target), stat.S_IFLNK | 0o777)
    if not path.is_file():
        raise InputError(f"{path}: this is neither a file, a folder nor a link")
    # Only what git keeps of a mode, so that a task is the same in every checkout.
    return File(path.read_bytes(), stat.S_IFREG | (0o755 if path.stat().st_mode & 0o100 else 0o644))
