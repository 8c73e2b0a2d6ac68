"""Throw-away folders. Each is locked while in use, so that a later run can sweep up after a killed one."""

import atexit
import fcntl
import os
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

import anyio

from donegate.errors import SandboxError
from donegate.sandboxes.copies import FEW_FILES

_PREFIX = "donegate-box-"


def scratch_root() -> Path:
    return Path(tempfile.gettempdir()).resolve()


def folders_in(root: Path) -> Iterator[Path]:
    return root.glob(f"{_PREFIX}*")


@contextmanager
def locked_folder() -> Iterator[Path]:
    """All these folders' paths have the same length, which `local` relies on."""
    _sweep(root := scratch_root())
    try:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
    except OSError as error:
        raise SandboxError(f"cannot make a folder in {root}: {error.strerror}") from None
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        remove(folder)
        os.close(lock)


def folder_kept_by(owner: object) -> Path:
    """A locked folder that goes with its owner, or else with this process."""
    stack = ExitStack()
    folder = stack.enter_context(locked_folder())
    # The owner may go in a daemon thread, which the exit would stop halfway through the removal.
    at_exit = atexit.register(partial(remove, folder))

    def release() -> None:
        stack.close()
        atexit.unregister(at_exit)

    weakref.finalize(owner, release)
    return folder


@asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    """A locked folder with a `tmp` in it, whose removal does not hold up the event loop."""
    with locked_folder() as folder:
        try:
            (folder / "tmp").mkdir()
            yield folder
        finally:
            if not _removed_at_once(folder):
                with anyio.CancelScope(shield=True):
                    await anyio.to_thread.run_sync(remove, folder)


def _removed_at_once(folder: Path) -> bool:
    """For a few files, handing the work to a thread would cost more than doing it."""

    def removing(path: str) -> Iterator[None]:
        for entry in list(os.scandir(path)):
            yield
            if entry.is_dir(follow_symlinks=False):
                yield from removing(entry.path)
            else:
                os.unlink(entry.path)
        os.rmdir(path)

    with suppress(OSError):
        return len(list(islice(removing(str(folder)), FEW_FILES))) < FEW_FILES
    return not os.path.lexists(folder)


def remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):  # read-only or very deep folders
        if os.path.lexists(folder):
            script = 'chmod -R u+rwX "$1"; rm -rf "$1"'
            subprocess.run(["sh", "-c", script, "sh", folder], capture_output=True, check=False, start_new_session=True)


@cache
def _sweep(root: Path) -> None:
    for folder in folders_in(root):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY)
            try:
                status = os.fstat(lock)
                # A very young folder may be about to be locked.
                if status.st_uid == os.getuid() and status.st_mtime < time.time() - 10:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove(folder)
            finally:
                os.close(lock)
