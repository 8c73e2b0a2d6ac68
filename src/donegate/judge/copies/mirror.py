"""Make a folder hold what a plan says and nothing else, writing only what differs from the last time."""

import hashlib
import marshal
import os
import shutil
import stat
import time
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from donegate.judge.copies.moves import Moves

_LARGEST_TEXT = 16 * 1024**2
_SECOND = 10**9

Stamp = tuple[int, int, int, int] | bytes


class Kind(Enum):
    """It decides a file's time, by which tools tell what to build again."""

    SOURCE = auto()
    """Newer than all that was built before it changed."""
    IGNORED = auto()
    """Older than all source, since it may have been built from other source."""
    INSTALLED = auto()
    """Keeps its time, so that its bytecode stays valid."""
    RECEIPT = auto()
    """As new as any source, since make takes it as the sign that packages are installed."""
    CACHE = auto()
    """A folder that is never copied. The copy keeps its own."""


class Entry(NamedTuple):
    mode: int
    kind: Kind = Kind.INSTALLED
    source: str = ""
    """The user's path that it stands for. Without one, the paths in its content are meant as they are."""
    stamp: Stamp = b""
    data: bytes | None = None
    """Its content, if that is not what `source` holds."""

    @classmethod
    def holding(cls, data: bytes, mode: int = stat.S_IFREG | 0o644, source: str = "") -> "Entry":
        kind = Kind.SOURCE if source else Kind.INSTALLED
        return cls(mode, kind, source, hashlib.sha256(b"%d %s" % (mode, data)).digest(), data)

    @classmethod
    def of(cls, source: str, kind: Kind) -> "Entry":
        status = os.lstat(source)
        return cls(status.st_mode, kind, source, _stamp(status))

    @property
    def size(self) -> int:
        return self.stamp[1] if isinstance(self.stamp, tuple) else 0


FOLDER = Entry(stat.S_IFDIR)
Plan = dict[str, Entry]
_Record = dict[str, tuple[Stamp, Stamp]]
"""For each file, the stamps of its source and of itself. After a kill it is out of date, and so matches less."""


def mirror(plan: Plan, root: str, moves: Moves) -> None:
    """The plan's paths are absolute, and lie under `root`."""
    for path in list(plan):
        while (path := path.rpartition("/")[0]) != root and path not in plan:
            plan[path] = FOLDER
    last, record = _load(f"{root}.record", moves)
    os.makedirs(root, mode=0o700, exist_ok=True)
    kept: _Record = {}
    folders = _weed(root, plan, record, kept)
    missing = sorted(path for path in plan.keys() - kept.keys() - folders if plan[path].kind is not Kind.CACHE)
    if not missing:
        return
    # Python and mypy go by whole seconds, so no two versions of a file may share one.
    written = {plan[path].kind for path in missing}
    now = max(time.time_ns(), (last // _SECOND + 1) * _SECOND) if written - {Kind.INSTALLED} else last
    renewed = {Kind.RECEIPT, Kind.SOURCE} if Kind.IGNORED in written else {Kind.RECEIPT}
    for path in missing:
        if stat.S_ISDIR((entry := plan[path]).mode):
            os.mkdir(path)
        elif _write(path, entry, moves, now):
            kept[path] = (entry.stamp, _stamp(os.lstat(path)))
    for path, entry in plan.items():
        if entry.kind in renewed and (path in kept or (entry.kind is Kind.RECEIPT and stat.S_ISDIR(entry.mode))):
            os.utime(path, ns=(now, now), follow_symlinks=False)
            kept[path] = (entry.stamp, _stamp(os.lstat(path)))
    with open(f"{root}.new", "wb") as file:
        file.write(marshal.dumps((now, moves.places, kept)))
    os.replace(f"{root}.new", f"{root}.record")


def _load(path: str, moves: Moves) -> tuple[int, _Record]:
    with suppress(FileNotFoundError, EOFError, ValueError, TypeError), open(path, "rb") as file:
        last, places, record = marshal.loads(file.read())
        return last, record if places == moves.places else {}
    return time.time_ns() - _SECOND, {}


def _weed(root: str, plan: Plan, record: _Record, kept: _Record) -> set[str]:
    """Removes all that is not as planned, without following a link. Gives the folders that stay."""
    folders, waiting = set(), [root]
    while waiting:
        for found in list(os.scandir(waiting.pop())):
            entry, status = plan.get(found.path), found.stat(follow_symlinks=False)
            if entry and stat.S_ISDIR(entry.mode) and stat.S_ISDIR(status.st_mode) and status.st_mode & 0o700 == 0o700:
                folders.add(found.path)
                if entry.kind is not Kind.CACHE:
                    waiting.append(found.path)
            elif entry and (stamps := (entry.stamp, _stamp(status))) == record.get(found.path):
                kept[found.path] = stamps
            else:
                _remove(found)
    return folders


def _remove(found: os.DirEntry[str]) -> None:
    if not found.is_dir(follow_symlinks=False):
        return os.unlink(found)
    os.chmod(found, 0o700)  # a test may have left it locked
    for inner in list(os.scandir(found)):
        _remove(inner)
    return os.rmdir(found)


def _write(path: str, entry: Entry, moves: Moves, now: int) -> bool:
    """False if the source has gone since it was listed, or can't be read by a check either."""
    modified = now - _SECOND if entry.kind is Kind.IGNORED else now
    try:
        if stat.S_ISLNK(entry.mode):
            target = os.readlink(entry.source) if entry.data is None else os.fsdecode(entry.data)
            os.symlink(moves.link(target, entry.source, path), path)
            return True
        if entry.size > _LARGEST_TEXT and _share(path, entry):
            return True
        is_same = _copy(path, entry, moves)
    except (FileNotFoundError, PermissionError) as error:
        if error.filename != entry.source:
            raise
        return False
    if is_same and entry.kind is Kind.INSTALLED and isinstance(entry.stamp, tuple):
        modified = entry.stamp[2]
    os.chmod(path, stat.S_IMODE(entry.mode))
    os.utime(path, ns=(modified, modified))
    return True


def _copy(path: str, entry: Entry, moves: Moves) -> bool:
    """Whether the content is unchanged."""
    if entry.size > _LARGEST_TEXT:
        shutil.copyfile(entry.source, path)
        return True
    if (data := entry.data) is None:
        with open(entry.source, "rb", buffering=0) as source:
            data = source.read()
    moved = moves.content(path, data) if entry.source else data
    with open(path, "xb") as file:
        file.write(moved)
    return moved is data


def _share(path: str, entry: Entry) -> bool:
    """A Python environment's native libraries come to gigabytes. Installers replace them and never write into them."""
    name = os.path.basename(path)
    if entry.kind is Kind.INSTALLED and "/node_modules/" not in path and {"so", "dylib"} & set(name.split(".")[1:]):
        with suppress(OSError):
            os.link(entry.source, path)
            return True
    return False


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
