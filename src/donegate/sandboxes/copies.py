"""Fill a sandbox's folder from the host, before anything runs in it. For a few files, a process costs the most."""

import os
import stat
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import anyio

from donegate.errors import SandboxError
from donegate.work.changes import FOLDER, Changes, File, parents

FEW_FILES = 64
_FEW_BYTES = 1024**2
_COMPILED = (b"\x7fELF", b"!<arch>\n", b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe")
_BEFORE_ANY_SOURCE = 1_000_000_000


async def copy(source: Path, target: Path) -> None:
    """`target` must not exist yet."""
    if copy_if_small(source, target):
        return
    # In a session of its own, so that Ctrl-C reaches donegate alone and is not mistaken for a failed copy.
    done = await anyio.run_process(["cp", "-a", source, target], check=False, start_new_session=True)
    if done.returncode != 0:
        raise SandboxError(f"could not copy the workspace: {done.stderr.decode(errors='replace').strip()}")


def copy_if_small(source: Path, target: Path) -> bool:
    found = list(islice(_walk(str(source), str(target)), FEW_FILES + 1))
    is_plain = all(stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode) for *_, status in found)
    if len(found) > FEW_FILES or sum(status.st_size for *_, status in found) > _FEW_BYTES or not is_plain:
        return False
    for old, new, status in found:
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(new)
        else:
            with open(old, "rb", buffering=0) as file:
                _create(new, file.read(status.st_size), status.st_mode, status.st_mtime_ns)
    for _, new, status in reversed(found):
        if stat.S_ISDIR(status.st_mode):
            os.chmod(new, stat.S_IMODE(status.st_mode))
            os.utime(new, ns=(status.st_mtime_ns, status.st_mtime_ns))
    return True


def _walk(old: str, new: str) -> Iterator[tuple[str, str, os.stat_result]]:
    yield old, new, (status := os.lstat(old))
    if stat.S_ISDIR(status.st_mode):
        for name in os.listdir(old):
            yield from _walk(f"{old}/{name}", f"{new}/{name}")


def write_if_plain(changes: Changes | None, baseline: Path, workspace: Path) -> Changes | None:
    """Write changes that only add or replace plain files. Any others are given back, to be made from the inside.

    `workspace` is a fresh copy of `baseline`, or the empty upper folder of an overlay on it.
    """
    if not changes or len(changes.paths) > FEW_FILES or not _are_plain(changes, baseline):
        return changes
    files = {path: change.after for path, change in changes.paths.items() if change.after}
    modes = {above: _mode(baseline / above) or FOLDER.mode for path in files for above in parents(path)}
    for path, mode in sorted((modes | {path: file.mode for path, file in files.items() if file.is_folder}).items()):
        (workspace / path).mkdir(exist_ok=True)
        (workspace / path).chmod(stat.S_IMODE(mode))
    for path, modified in file_times(files).items():
        if not (file := files[path]).is_folder:
            (place := workspace / path).unlink(missing_ok=True)
            _create(place, file.data, file.mode & 0o777, round(modified * 1e9))
    return None


def _are_plain(changes: Changes, baseline: Path) -> bool:
    """They are small, delete nothing, change no folder's kind or mode, and lead through no link or locked folder."""
    if sum(len(change.after.data) for change in changes.paths.values() if change.after) > _FEW_BYTES:
        return False
    folders = {"", *(above for path in changes.paths for above in parents(path))}
    for path, change in changes.paths.items():
        file, old = change.after, _mode(baseline / path)
        if not file or file.is_link or (old if file.is_folder else stat.S_ISDIR(old) or path in folders):
            return False
        if not file.has_data or (file.is_folder and is_locked(file.mode)):
            return False
    modes = filter(None, (_mode(baseline / path) for path in folders))
    return all(stat.S_ISDIR(mode) and not is_locked(mode) for mode in modes)


def is_locked(mode: int) -> bool:
    """Whether a folder's owner can't work in it."""
    return mode & 0o700 != 0o700


def file_times(files: Mapping[str, File]) -> dict[str, float]:
    """Builds go by file times. So sources keep their order, and what the agent compiled counts as stale."""
    now, by_age = time.time(), sorted(files, key=lambda path: files[path].modified)
    return {
        path: _BEFORE_ANY_SOURCE if files[path].data.startswith(_COMPILED) else now + rank / 1e5
        for rank, path in enumerate(by_age)
    }


def _mode(path: Path) -> int:
    """0 for what is not there."""
    try:
        return path.lstat().st_mode
    except OSError:
        return 0


def _create(path: str | Path, data: bytes, mode: int, modified_ns: int) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
        os.chmod(descriptor, stat.S_IMODE(mode))
        os.utime(descriptor, ns=(modified_ns, modified_ns))
    finally:
        os.close(descriptor)
