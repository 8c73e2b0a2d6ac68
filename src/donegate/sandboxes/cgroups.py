"""Control groups, with which the kernel caps a sandbox's memory and processes, and lists them exactly.

They are made under donegate's own group, so that its limits go on holding. That takes the right to write there. In v2
only a group without processes can hand limits down, so donegate must be alone in its group, and moves one level down.
"""

import atexit
import fcntl
import os
import secrets
import signal
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from donegate.sandboxes.protocol import MIB, Limits

_ROOT = Path("/sys/fs/cgroup")
_PREFIX = "donegate-"
_MAIN = "donegate.main"
_AS_GOOD_AS_NEW = 4 * MIB
SPARE_PROCESSES = 16
"""The kernel's cap lies this far above the limit, so that the watch can see that the limit was passed."""


class Cgroup:
    def __init__(self, memory: Path, pids: Path) -> None:
        """In v2 these are one folder."""
        self._memory, self._pids, self._is_v2 = memory, pids, memory == pids
        self._lock = os.open(pids, os.O_RDONLY)
        try:  # held while the group is in use, so that a later run can sweep up after a killed one
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(self._lock)
            raise

    @staticmethod
    def make(limits: Limits) -> "Cgroup | None":
        if not (parents := own_groups()):
            return None
        with suppress(IndexError):
            return _idle(os.getpid(), limits).pop()
        name = f"{_PREFIX}{int(time.time())}-{secrets.token_hex(6)}"
        memory, pids = (parent / name for parent in parents)
        pids.mkdir()
        group = Cgroup(memory, pids)
        try:
            memory.mkdir(exist_ok=True)
            group._limit(limits)
        except OSError:
            group.remove()
            raise
        return group

    def _limit(self, limits: Limits) -> None:
        size = limits.memory_mb * MIB
        _set(self._pids / "pids.max", limits.max_processes + SPARE_PROCESSES)
        _set(self._memory / ("memory.max" if self._is_v2 else "memory.limit_in_bytes"), size)
        swap, most = ("memory.swap.max", 0) if self._is_v2 else ("memory.memsw.limit_in_bytes", size)
        with suppress(OSError):  # only where swap is accounted for
            _set(self._memory / swap, most)

    def doors(self) -> list[int]:
        """Open files. A process joins the group by writing 0 to each, also from inside a namespace."""
        name = "cgroup.procs" if self._is_v2 else "tasks"
        return [os.open(folder / name, os.O_WRONLY) for folder in {self._memory, self._pids}]

    def threads(self) -> int:
        return int(_get(f"{self._pids}/pids.current"))

    def kill(self, but: int = 0) -> None:
        """`but` is dying already."""
        if not self.members() - {but}:
            return
        cap = _get(f"{self._pids}/pids.max").decode()
        _set(self._pids / "pids.max", 0)  # no more forks
        killed: set[int] = set()
        while more := self.members() - killed:
            killed |= more
            for pid in more:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        _set(self._pids / "pids.max", cap)

    def members(self) -> set[int]:
        return set(map(int, _get(f"{self._pids}/cgroup.procs").split())) - {0}

    def release(self, limits: Limits) -> None:
        """Making and removing a group is slow, so one that is as good as new is kept for the next sandbox."""
        used = "memory.current" if self._is_v2 else "memory.usage_in_bytes"
        with suppress(OSError):
            if not self.threads() and int(_get(f"{self._memory}/{used}")) < _AS_GOOD_AS_NEW:
                return _idle(os.getpid(), limits).append(self)
        return self.remove()

    def remove(self) -> None:
        """A group that is not yet empty is left for a later sweep."""
        with suppress(OSError):
            for folder in (self._memory, self._pids):
                with suppress(FileNotFoundError):
                    folder.rmdir()
        os.close(self._lock)


@cache
def _idle(process: int, limits: Limits) -> list[Cgroup]:
    """By process, since a fork must neither use nor remove its parent's."""
    groups: list[Cgroup] = []

    @atexit.register
    def remove_all() -> None:
        while groups and os.getpid() == process:
            groups.pop().remove()

    return groups


def _get(file: str) -> bytes:
    with open(file, "rb", buffering=0) as opened:
        return opened.readall()


def _set(file: Path, value: int | str) -> None:
    descriptor = os.open(file, os.O_WRONLY)
    try:
        os.write(descriptor, str(value).encode())
    finally:
        os.close(descriptor)


@cache
def own_groups() -> tuple[Path, Path] | None:
    """The folders of this process's groups for memory and for processes, if groups can be made in them."""
    if os.environ.get("DONEGATE_NO_CGROUPS"):
        return None
    with suppress(OSError, KeyError):
        lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
        own = {name: _ROOT / name / path[1:] for _, name, path in lines}
        memory, pids = (own["memory"], own["pids"]) if "memory" in own else (_handing_down(own[""]),) * 2
        if all(os.access(path, os.W_OK) for folder in (memory, pids) for path in (folder, folder / "cgroup.procs")):
            _sweep(memory, pids)
            return memory, pids
    return None


def _handing_down(group: Path) -> Path:
    """Make a group of v2 hand its limits down. Raises OSError unless it has been delegated to this process."""
    group = group.parent if group.name == _MAIN else group  # as for a donegate that another one has started

    def words(file: str) -> set[str]:
        return set((group / file).read_text().split())

    if not words("cgroup.subtree_control") >= {"memory", "pids"}:
        ours = {str(os.getpid()), *(str(child.pid) for child in psutil.Process().children(recursive=True))}
        if not (words("cgroup.controllers") >= {"memory", "pids"} and ours >= (members := words("cgroup.procs"))):
            raise PermissionError(f"{group} is not donegate's own")
        (group / _MAIN).mkdir(exist_ok=True)
        for pid in members:
            with suppress(ProcessLookupError):
                _set(group / _MAIN / "cgroup.procs", pid)
        _set(group / "cgroup.subtree_control", "+memory +pids")
    return group


def _sweep(memory: Path, pids: Path) -> None:
    for folder in pids.glob(f"{_PREFIX}*"):
        with suppress(OSError, ValueError):
            if int(folder.name.split("-")[1]) < time.time() - 10:  # a very young one may be about to be locked
                group = Cgroup(memory / folder.name, folder)
                group.kill()
                group.remove()
