"""Transcripts in folders, where one session may be spread over several files."""

import os
from collections.abc import Iterator
from pathlib import Path

from donegate.errors import InputError
from donegate.trajectory.model import Trajectory
from donegate.transcripts import detect
from donegate.transcripts.reader import OnCall
from donegate.transcripts.records import Unreadable

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
_INSTALLED = {".git", ".venv", "node_modules"}


def candidates(folder: Path) -> Iterator[Path]:
    """The files that may be transcripts, a folder's own before those below it."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _INSTALLED)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(_SUFFIXES))


def read_session(path: Path, on_call: OnCall) -> tuple[Trajectory, set[str]]:
    """As `read_transcript`, and also the real paths of the sub-agents' files that the trajectory includes."""
    try:
        kind, source = detect(path)
        reader = kind(path, on_call)
        return reader.read(source(path)), {os.path.realpath(file) for file in reader.opened - {path} if file}
    except OSError as error:
        failure = Unreadable if os.path.isfile(path) else InputError
        raise failure(f"{path} can't be read: {error.strerror}") from error
