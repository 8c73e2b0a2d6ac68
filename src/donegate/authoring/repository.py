"""Copy a project's own files: no history, caches or installed dependencies. The project is only read."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from donegate.errors import InputError
from donegate.work.folders import CACHE_TAG, is_cache, is_installed


def copy_repository(root: Path, to: Path) -> None:
    to.mkdir()
    for path in _files(root):
        if _stays_inside(path, root) if path.is_symlink() else path.is_file():
            copy = to / path.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy, follow_symlinks=False)


def _files(folder: Path) -> Iterator[Path]:
    @cache
    def is_foreign(path: Path) -> bool:
        if path == folder:
            return False
        return is_foreign(path.parent) or _is_made_by_tools(path)

    for path in (folder / name for name in _known_to_git(folder) or os.listdir(folder)):
        if path != folder and not is_foreign(path):
            yield from _files(path) if _is_folder(path) else [path]  # git lists a submodule as one entry


def _is_made_by_tools(path: Path) -> bool:
    if path.name == ".git" or not _is_folder(path):
        return path.name == ".git" or path.suffix == ".pyc"
    inside = _names_in(path)
    if CACHE_TAG in inside or is_cache(path.name, inside):
        return True
    return is_installed(path.name, inside, lambda child: _names_in(path / child))


def _names_in(path: Path) -> list[str]:
    return os.listdir(path) if _is_folder(path) else []


def _known_to_git(folder: Path) -> set[str]:
    """Empty for a plain folder, also one that a repository above it ignores."""
    if not any((above / ".git").exists() for above in (folder, *folder.parents)):
        return set()
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode != 0:  # to go on would copy what git ignores, such as secrets
        raise InputError(f"{folder}: git can't list its files: {done.stderr.decode(errors='replace').strip()}")
    return set(os.fsdecode(done.stdout).split("\0")) - {"", "./"}


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _stays_inside(link: Path, root: Path) -> bool:
    target = os.path.normpath(link.parent.relative_to(root) / link.readlink())
    return target.split("/")[0] not in ("", "..") and Path(os.path.realpath(link)).is_relative_to(root)
