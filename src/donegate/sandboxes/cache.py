"""The folder of what is made or fetched once: setups, images, downloads and baselines' roll calls."""

import fcntl
import os
import stat
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import anyio
import platformdirs

from donegate.errors import Pruned, SetupError
from donegate.sandboxes.scratch import remove

Kind = Literal["setup", "image", "download", "roll_call"]


def cache_folder() -> Path:
    return Path(os.environ.get("DONEGATE_CACHE_DIR") or platformdirs.user_cache_dir("donegate")).resolve()


@dataclass(frozen=True)
class Entry:
    kind: Kind
    name: str

    @property
    def path(self) -> Path:
        return cache_folder() / f"{self.kind}s" / self.name

    @property
    def key(self) -> str:
        """What it is locked by, also while it is partial."""
        return self.name.partition(".")[0]

    @staticmethod
    def all() -> "Iterator[Entry]":
        for kind in ("image", "setup", "download", "roll_call"):
            yield from (Entry(kind, path.name) for path in sorted((cache_folder() / f"{kind}s").glob("*")))

    async def made(self, about: str, make: Callable[[Path], Awaitable[None]]) -> Path:
        """Unless the entry is there, `make` fills an empty folder, which then becomes the entry in one step."""
        partial = self.path.with_suffix(".partial")
        try:
            async with exclusively(self.name, about):
                if not self.path.exists():
                    await anyio.to_thread.run_sync(remove, partial)
                    partial.mkdir(parents=True, mode=0o700)
                    try:
                        await make(partial)
                        partial.rename(self.path)
                    finally:
                        remove(partial)
        except OSError as error:
            raise SetupError(f"cannot store the {self.kind} in {self.path.parent}: {error}") from None
        return self.path

    def made_at(self) -> float:
        with suppress(FileNotFoundError):
            return self.path.stat().st_mtime
        return 0

    def size(self) -> int:
        paths = [os.path.join(top, name) for top, folders, files in os.walk(self.path) for name in folders + files]
        total = 0
        for path in (str(self.path), *paths):
            with suppress(OSError):
                status = os.lstat(path)
                total += status.st_blocks * 512 // (status.st_nlink if stat.S_ISREG(status.st_mode) else 1)
        return total

    def prune(self) -> bool:
        """False if it is being made or used."""
        with suppress(FileNotFoundError), _lock_file(self.key).open("a") as making, _opened(self.path) as in_use:
            if not (_try_lock(making.fileno(), fcntl.LOCK_EX) and _try_lock(in_use, fcntl.LOCK_EX)):
                return False
            if not self.path.is_dir():
                self.path.unlink()
                return True
            # Out of the way first, so that an interrupted removal leaves no half entry.
            partial = self.path.with_suffix(".partial")
            if partial != self.path:
                remove(partial)
            remove(self.path.rename(partial))
        return True


@contextmanager
def using(entry: Path) -> Iterator[None]:
    """Keep an entry from being pruned."""
    with ExitStack() as stack:
        is_held = False
        with suppress(FileNotFoundError):
            is_held = _try_lock(stack.enter_context(_opened(entry)), fcntl.LOCK_SH) and entry.exists()
        if not is_held:
            raise Pruned(f"{entry} was taken out of the cache during the run")
        yield


@asynccontextmanager
async def exclusively(name: str, about: str) -> AsyncIterator[None]:
    """Against other tasks and other processes. The system frees the lock of a process that is killed."""
    with _lock_file(name).open("a", encoding="utf-8", errors="replace") as lock:
        while not _try_lock(lock.fileno(), fcntl.LOCK_EX):
            await anyio.sleep(0.1)
        lock.truncate(0)
        lock.write(about)
        lock.flush()
        try:
            yield
        finally:  # closing it is not enough if the process has forked meanwhile
            fcntl.flock(lock, fcntl.LOCK_UN)


def last_asked_for(name: str) -> tuple[str, float] | None:
    """What `exclusively` was last told about a name, and when."""
    with suppress(OSError):
        file = cache_folder() / "locks" / name
        return (about, file.stat().st_mtime) if (about := file.read_text("utf-8", "replace")) else None
    return None


def _lock_file(name: str) -> Path:
    (folder := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
    return folder / name


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, how: int) -> bool:
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
