"""A file of any size as a series of small records, whether it holds one JSON document or one in each line."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson  # type: ignore[import-untyped]

from donegate.errors import InputError
from donegate.transcripts.node import Node

_PIECE = 500_000
_LONGEST_RECORD = 20_000_000
_WHOLE_STRINGS = re.compile(r'(?>(?:[^"]++|"(?>(?:[^"\\]++|\\.)*)")*)')
_BETWEEN_ESCAPES = re.compile(r"(?<=[^\\])(?=\\)|(?<=[^\\]{6})")
_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


class Unreadable(InputError):
    """The file can't be read to its end, so what came before may be only half of the story."""


def lines(path: Path, start: int = 0) -> Iterator[Node]:
    """From byte `start` on. A line that is no JSON, such as one that was cut off, gives an empty record."""
    line = ""
    for piece in _pieces(path, start):
        line += piece
        if len(line) > _LONGEST_RECORD:
            raise Unreadable(f"{path} has a line that is too long to read")
        if piece.endswith("\n"):
            if not line.isspace():
                yield Node(line.lstrip("\ufeff")).decoded
            line = ""
    if line.strip():
        yield Node(line).decoded


def document(path: Path) -> Iterator[Node]:
    """The items of a list; or for an object `{key: value}` for each member, and for each item of one that is a list."""
    events = ijson.basic_parse(_Bytes(_pieces(path)), use_float=True)
    try:
        first, _ = next(events)
        if first == "start_array":
            yield from map(Node, _items(events))
        while first == "start_map" and (key := next(events)[1]) is not None:
            event, value = next(events)
            for item in _items(events) if event == "start_array" else [_build(event, value, events)]:
                yield Node({key: item})
    except (ijson.JSONError, UnicodeError, RecursionError) as error:
        if not re.search("premature EOF|Incomplete", str(error)):
            raise Unreadable(f"{path} is not valid JSON") from error
        yield Node()  # for the line that was cut off


def members(whole: dict[str, Any]) -> Iterator[Node]:
    """The same records as `document` gives, from an object in memory."""
    for key, value in whole.items():
        for item in value if isinstance(value, list) else [value]:
            yield Node({key: item})


def _items(events: Iterator[tuple[str, Any]]) -> Iterator[object]:
    for event, value in events:
        if event == "end_array":
            return
        yield _build(event, value, events)


def _build(event: str, value: object, events: Iterator[tuple[str, Any]]) -> object:
    if event == "start_array":
        return list(_items(events))
    if event != "start_map":
        return value
    table = {}
    while (key := next(events)[1]) is not None:
        table[key] = _build(*next(events), events)
    return table


def _pieces(path: Path, start: int = 0) -> Iterator[str]:
    """The text, without the middle of any giant string: a parser would hold several copies of that."""
    with path.open("rb") as head:
        is_wide = head.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell's `>` writes
    with path.open(encoding="utf-16" if is_wide else "utf-8-sig", errors="replace") as file:
        file.seek(start)
        unfinished = ""
        while more := file.readline(_PIECE):
            text = unfinished + more
            whole = None if text.endswith("\n") else _WHOLE_STRINGS.match(text)
            end = whole.end() if whole else len(text)
            yield text[:end]
            unfinished = _without_middle(text[end:])


def _without_middle(string: str) -> str:
    if len(string) < _PIECE:
        return string
    head = _BETWEEN_ESCAPES.search(string, _PIECE // 5, _PIECE // 4)
    tail = _BETWEEN_ESCAPES.search(string, len(string) - _PIECE // 5)
    if head and tail:
        return f"{string[: head.start()]}[...]{string[tail.start() :]}"
    return re.sub(r"(\\{1000})(?:\\{2000})+", r"\1", string)  # Only a run of backslashes has no place to cut.


class _Bytes:
    """Text as the file that ijson wants. Half a surrogate pair, left where an agent cut an output, would stop it."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self.pieces = pieces

    def read(self, size: int) -> bytes:
        text = ""
        while len(text) < size and (piece := next(self.pieces, None)) is not None:
            text += piece
        if "\\ud" in text or "\\uD" in text:
            text = _SURROGATE.sub(lambda match: match[1] or "\ufffd", text)
        return text.encode()
