"""`donegate audit`."""

import os
import sys
from collections.abc import Iterator, Sequence
from os.path import isdir, realpath
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from donegate.errors import InputError
from donegate.reports.audit import Audit, overview, timeline, write_json
from donegate.text import printable
from donegate.transcripts.records import Unreadable

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
_PASSED_OVER = {".git", ".venv", "node_modules"}


def audit(*transcripts: Path, json: bool = False) -> int:
    """Say what an agent did, from its transcripts.

    Parameters
    ----------
    transcripts
        Files of Claude Code, Codex, Gemini CLI, OpenCode, mini-swe-agent, SWE-agent or OpenHands, ATIF files,
        or folders to search for them.
    json
        Print the totals and every transcript's calls as one JSON object.
    """
    if not transcripts:
        raise InputError("name a transcript, or a folder of them")
    with TemporaryFile() as file:
        audits, all_read = _read(transcripts, file)
        if json:
            write_json(audits, sys.stdout)
        elif audits:
            encoding = sys.stdout.encoding
            for line in timeline(audits[0]) if len(audits) == 1 else overview(audits):
                print(line.encode(encoding, "backslashreplace").decode(encoding))
    return 0 if all_read else 2


def _read(paths: Sequence[Path], temporary: IO[bytes]) -> tuple[list[Audit], bool]:
    """The audits, and whether every file that was named is among them."""
    named = {realpath(path) for path in paths if not isdir(path)}
    files = {realpath(file): file for path in paths for file in (_candidates(path) if isdir(path) else [path])}
    audits: dict[str, Audit] = {}
    included: set[str] = set()
    for real, file in files.items():
        try:
            if real not in included:
                audits[real] = Audit.of(file, temporary)
                included |= audits[real].included - named
        except InputError as error:
            if real in named or isinstance(error, Unreadable):  # A damaged transcript is missing from the totals.
                print(f"donegate: {printable(str(error))}", file=sys.stderr)
    if not audits and not named:
        raise InputError(f"found no transcript in {', '.join(map(str, paths))}")
    # A sub-agent's file may have come before its parent's.
    return [one for real, one in audits.items() if real not in included], named <= audits.keys()


def _candidates(folder: Path) -> Iterator[Path]:
    """The files that may be transcripts, a folder's own before those below it."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _PASSED_OVER)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(_SUFFIXES))
