"""Finds the transcripts in files and folders, and audits them on all cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from os.path import getsize, isdir, isfile, realpath
from pathlib import Path

from donegate.errors import DonegateError, InputError
from donegate.reports.audit.transcript import Audit
from donegate.transcripts.records import Unreadable

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
_PASSED_OVER = {".git", ".venv", "node_modules"}
_BYTES_FOR_A_PROCESS = 2_000_000  # Fewer are read in the time that it takes to start one.

_Outcome = Audit | InputError
_Map = Callable[[Callable[[Path], _Outcome], list[Path]], Iterable[_Outcome]]


def audit_all(paths: Sequence[Path], temporary_folder: str) -> tuple[list[Audit], list[InputError], bool]:
    """The audits, the errors to tell, and whether every file that was named is among the audits."""
    named = {realpath(path) for path in paths if not isdir(path)}
    files = {realpath(file): file for path in paths for file in (_candidates(path) if isdir(path) else [path])}
    sizes = {real: getsize(real) if isfile(real) else 0 for real in files}
    outcomes: dict[str, _Outcome] = {}
    included: set[str] = set()
    with _workers(min(len(files), sum(sizes.values()) // _BYTES_FOR_A_PROCESS)) as map_all:
        # A sub-agent's file is read with its parent's, and so only the orphans are left for the second round.
        for of_subagents in (False, True):
            due = [real for real in files if (Path(real).parent.name == "subagents") == of_subagents]
            due = sorted(set(due) - included, key=lambda real: -sizes[real])
            found = map_all(partial(_attempt, temporary_folder), [files[real] for real in due])
            outcomes.update(zip(due, found, strict=True))
            included = {file for one in outcomes.values() if isinstance(one, Audit) for file in one.included} - named
    left = {real: outcomes[real] for real in files if real not in included}
    # A damaged transcript is missing from the totals, so it is told even if it was not named.
    errors = [one for real, one in left.items() if isinstance(one, InputError if real in named else Unreadable)]
    audits = {real: one for real, one in left.items() if isinstance(one, Audit)}
    return list(audits.values()), errors, named <= audits.keys()


def _candidates(folder: Path) -> Iterator[Path]:
    """The files that may be transcripts, a folder's own before those below it."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _PASSED_OVER)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(_SUFFIXES))


def _attempt(temporary_folder: str, file: Path) -> _Outcome:
    try:
        return Audit.of(file, temporary_folder)
    except InputError as error:
        return error


@contextmanager
def _workers(most: int) -> Iterator[_Map]:
    count = min(most, os.cpu_count() or 1)
    if count < 2:
        yield map
        return
    with ProcessPoolExecutor(count, initializer=_leave_signals_to_the_parent) as pool:
        try:
            yield pool.map
        except BrokenProcessPool as error:
            raise DonegateError("a process that was reading transcripts was killed") from error
        finally:
            for worker in multiprocessing.active_children():
                worker.kill()


def _leave_signals_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
