"""Which processes come from a shell, and what they use, where no control group says so."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

MARK = "DONEGATE_SANDBOX"
"""A daemon leaves its session and its parent, but keeps its environment."""

_FRESH = 0.1
_Sign = int | str
"""A session's id, a mark, or the id of a child of ours."""


class Census:
    """Each process is read once, when it is first seen, and inherits its parent's signs."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[psutil.Process, set[_Sign]]] = {}
        self._bearers: defaultdict[_Sign, set[psutil.Process]] = defaultdict(set)
        self._taken = 0.0

    def of(self, shell: int, mark: str) -> set[psutil.Process]:
        return {process for sign in (shell, mark) for process in self._bearers.get(sign, ())}

    def renew(self) -> None:
        """One look at the machine serves all sandboxes that ask at about the same time."""
        if time.monotonic() > self._taken + _FRESH:
            alive = set(psutil.pids())
            for pid in self._known.keys() - alive:
                self._forget(pid)
            self.add(alive)
            self._taken = time.monotonic()

    def add(self, pids: Iterable[int]) -> None:
        children = defaultdict(list)
        for pid in (new := set(pids) - self._known.keys()):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                parent = process.ppid()
                self._known[pid] = process, _own_signs(process, parent)
                children[parent].append(pid)
        parents = [pid for pid in children if pid not in new or pid not in self._known]
        for parent in parents:  # it grows, so that each comes before its children
            for pid in children[parent]:
                process, signs = self._known[pid]
                signs |= self._known[parent][1] if parent in self._known else set()
                for sign in signs:
                    self._bearers[sign].add(process)
                parents.append(pid)

    def _forget(self, pid: int) -> None:
        process, signs = self._known.pop(pid)
        for sign in signs:
            self._bearers[sign].discard(process)
            if not self._bearers[sign]:
                del self._bearers[sign]


def _own_signs(process: psutil.Process, parent: int) -> set[_Sign]:
    signs: set[_Sign] = {os.getsid(process.pid)}
    if parent == os.getpid():
        signs.add(process.pid)
    with suppress(psutil.Error, KeyError):
        signs.add(process.environ()[MARK])
    return signs


def has_more_threads(processes: set[psutil.Process], allowed: int) -> bool:
    """Those that have ended, and that a parent outside has yet to reap, are not the sandbox's to answer for."""
    pids = {process.pid for process in processes}

    def own(process: psutil.Process) -> int:
        is_orphan = process.status() == psutil.STATUS_ZOMBIE and process.ppid() not in pids
        return 0 if is_orphan else process.num_threads()

    return all(_total(processes, count) > allowed for count in (psutil.Process.num_threads, own))


def uses_more_memory(processes: set[psutil.Process], allowed: int) -> bool:
    """The quick figure counts shared pages in every process, so the slow one must agree."""

    def share(process: psutil.Process) -> int:
        memory = process.memory_full_info()
        return int(getattr(memory, "pss", memory.uss))

    return all(_total(processes, size) > allowed for size in (lambda p: p.memory_info().rss, share))


def _total(processes: Iterable[psutil.Process], amount: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += amount(process)
    return total
