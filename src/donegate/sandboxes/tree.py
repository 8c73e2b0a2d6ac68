"""A workspace's files, as the search for changes sees them: on the host (compare.py) or in a container (inside.py)."""

import stat
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, Protocol

from donegate.work.changes import File

GROWTH = 1024**2
"""By how much a file may outgrow its entry and still be read whole. A process of the agent's may be writing to it."""
_BATCH_BYTES = 16 * 1024**2
_BATCH_FILES = 5000


class Entry(NamedTuple):
    """What is known of a path without reading it."""

    mode: int
    size: int
    modified: float
    touched: bool | None = None
    """Whether it, or anything in it, was written since the sandbox began. None where only reading can tell."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def has_content(self) -> bool:
        return stat.S_ISREG(self.mode) or stat.S_ISLNK(self.mode)

    @property
    def is_special(self) -> bool:
        """A pipe, a socket or a device."""
        return not (self.is_folder or self.has_content)


class Tree(Protocol):
    """Paths are relative, and the top folder is "". No link is ever followed."""

    @property
    def unreadable(self) -> Collection[str]:
        """The paths that were asked for and are there, but could not be opened."""

    def entries(self, folder: str) -> Mapping[str, Entry]:
        """By name. Empty for what is no folder."""

    def read(self, files: Mapping[str, Entry]) -> dict[str, File]:
        """Those of these files and links that are still there."""

    def blob_id(self, path: str, entry: Entry) -> str | None:
        """Git's name for a file's content, without holding that in memory."""


def kept_mode(mode: int) -> int:
    """The part of a mode that is work. A file's set-user-id bit is not, and a link's mode means nothing."""
    if stat.S_ISLNK(mode):
        return stat.S_IFLNK | 0o777
    return mode if stat.S_ISDIR(mode) else mode & ~0o7000


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def batches(files: Mapping[str, Entry]) -> Iterator[dict[str, Entry]]:
    """Portions that are small enough to hold, or else of one file."""
    batch: dict[str, Entry] = {}
    size = 0
    for path, entry in files.items():
        if batch and (size + entry.size > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, size = {}, 0
        batch[path] = entry
        size += entry.size
    if batch:
        yield batch
