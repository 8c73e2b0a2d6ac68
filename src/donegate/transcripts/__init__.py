"""Files that record what an agent did: one module per format."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from donegate.errors import InputError
from donegate.trajectory.model import Trajectory
from donegate.transcripts import records
from donegate.transcripts.atif import Atif
from donegate.transcripts.claude_code import ClaudeCode
from donegate.transcripts.codex import CodexSession, CodexStream
from donegate.transcripts.copilot_cli import CopilotCli
from donegate.transcripts.cursor import CursorSession, CursorStream
from donegate.transcripts.gemini_cli import GeminiSession, GeminiStream
from donegate.transcripts.mini_swe_agent import MiniSweAgent
from donegate.transcripts.node import Node
from donegate.transcripts.opencode import OpenCode
from donegate.transcripts.openhands import OpenHands
from donegate.transcripts.reader import OnCall, Reader
from donegate.transcripts.swe_agent import SweAgent

FORMATS: dict[str, list[type[Reader]]] = {
    "Cursor": [CursorStream, CursorSession],  # first, since its stream begins much like Claude Code's
    "Claude Code": [ClaudeCode],
    "Codex": [CodexStream, CodexSession],
    "Copilot CLI": [CopilotCli],
    "Gemini CLI": [GeminiStream, GeminiSession],
    "OpenCode": [OpenCode],
    "mini-swe-agent": [MiniSweAgent],
    "ATIF": [Atif],
    "SWE-agent": [SweAgent],
    "OpenHands": [OpenHands],
}


def read_transcript(path: Path, on_call: OnCall | None = None) -> Trajectory:
    """Read a transcript of any known format, which is told by its content.

    `on_call` gets each call once, with the trajectory so far: as soon as the call has its result, or at the end if it
    never got one. It may empty the call's output and arguments, so that a large file needs little memory.
    """
    return read_session(path, on_call)[0]


def read_session(path: Path, on_call: OnCall | None) -> tuple[Trajectory, set[str]]:
    """As `read_transcript`, and also the real paths of the sub-agents' files that the trajectory includes."""
    try:
        kind, source = _detect(path)
        reader = kind(path, on_call)
        return reader.read(source(path)), {os.path.realpath(file) for file in reader.opened - {path} if file}
    except OSError as error:
        failure = records.Unreadable if os.path.isfile(path) else InputError
        raise failure(f"{path} can't be read: {error.strerror}") from error


def read_from(path: Path, start: int) -> Trajectory:
    """What was added to a transcript of JSON lines since it was `start` bytes long."""
    kind, source = _detect(path)
    if source is not records.lines:
        raise InputError(f"{path} does not grow line by line")
    return kind(path).read(records.lines(path, start))


def _detect(path: Path) -> tuple[type[Reader], Callable[[Path], Iterator[Node]]]:
    size = path.stat().st_size
    if not path.is_file():  # A pipe can't be read twice.
        raise InputError(f"{path} is not a file")
    if not size:
        raise InputError(f"{path} is empty")
    readers = [reader for group in FORMATS.values() for reader in group]
    for source in (records.document, records.lines):
        with suppress(records.Unreadable):
            for record in filter(None, source(path)):
                for reader in readers:
                    if reader.recognises(record):
                        return reader, source
    raise InputError(f"{path} is not a transcript in a known format ({', '.join(FORMATS)})")
