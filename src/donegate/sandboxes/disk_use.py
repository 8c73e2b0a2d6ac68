"""How much a sandbox has written, and whether it is the one that has filled the disk."""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donegate.sandboxes.protocol import MIB
from donegate.sandboxes.scratch import folders_in


class _Room(NamedTuple):
    bytes: int
    files: int


_NEARLY_NOTHING = _Room(16 * MIB, 100)
_NEARLY_ALL = 0.9


class DiskUse:
    """What has been written under a folder from now on."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._since = folder, time.time()
        self._at_first = self._disk = os.statvfs(folder)
        self._at_most = 0

    def may_exceed(self, megabytes: int) -> bool:
        """Quick: whether the whole disk is full, or has lost enough room for that to be possible."""
        self._disk, earlier = os.statvfs(self._folder), self._disk
        self._at_most += max(0, earlier.f_bfree - self._disk.f_bfree) * earlier.f_frsize
        return self._at_most > megabytes * MIB or self.is_full

    def exceeds(self, megabytes: int) -> bool:
        self._at_most = _written(self._folder, self._since).bytes
        return self._at_most > megabytes * MIB

    @property
    def is_full(self) -> bool:
        """At the latest look."""
        return any(self._lacking())

    def has_filled_it(self) -> bool:
        """Whether it would be full without anyone else's doing too."""
        # What other sandboxes hold would have been free for this one, had it run alone.
        others = [_written(folder, since=0) for folder in folders_in(self._folder.parent) if folder != self._folder]
        written = _written(self._folder, self._since)
        by_kind = zip(self._lacking(), written, _free(self._at_first), _NEARLY_NOTHING, *others, strict=True)
        return any(
            lacks and own > little and own + little >= _NEARLY_ALL * max(free, own + sum(theirs))
            for lacks, own, free, little, *theirs in by_kind
        )

    def _lacking(self) -> list[bool]:
        disk = self._disk
        whole = _Room(disk.f_blocks * disk.f_frsize, disk.f_files)
        return [free < little < size for free, little, size in zip(_free(disk), _NEARLY_NOTHING, whole, strict=True)]


def _written(top: Path, since: float) -> _Room:
    size, files, folders = 0, 0, [str(top)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                if is_folder := stat.S_ISDIR(status.st_mode):
                    folders.append(entry.path)
                if status.st_ctime >= since - 0.02:  # the kernel's clock for files lags a tick
                    size += status.st_blocks * 512 // (1 if is_folder else max(1, status.st_nlink))
                    files += 1
    return _Room(size, files)


def _free(disk: os.statvfs_result) -> _Room:
    return _Room(disk.f_bavail * disk.f_frsize, disk.f_favail)
