"""Write changes as a patch that `git apply` takes, without starting git."""

import base64
import re
import string
import zlib
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import accumulate

from donegate.work.changes import NO_BLOB, Changes, File, blob_id

_CONTEXT = 3
_MOST_EFFORT = 10**7  # pairs of lines to look at in one file


def as_patch(changes: Changes) -> str:
    lines: list[str] = []
    for path, change in changes.paths.items():
        before, after = (file if file and not file.is_folder else None for file in (change.before, change.after))
        if before and after and before.is_link != after.is_link:
            lines += [*_entry(path, before, None), *_entry(path, None, after)]
        elif (before and (_blob_id(before), _mode(before))) != (after and (_blob_id(after), _mode(after))):
            lines += _entry(path, before, after)
    return "".join(lines)


def _entry(path: str, before: File | None, after: File | None) -> Iterator[str]:
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    old, new = before.data if before else b"", after.data if after else b""
    yield f"diff --git {old_name} {new_name}\n"
    if before and after and _mode(before) != _mode(after):
        yield f"old mode {_mode(before)}\nnew mode {_mode(after)}\n"
    elif before and not after:
        yield f"deleted file mode {_mode(before)}\n"
    elif after and not before:
        yield f"new file mode {_mode(after)}\n"
    old_id, new_id = _blob_id(before), _blob_id(after)
    yield f"index {old_id}..{new_id}\n"
    has_old = before is None or before.has_data
    if old_id == new_id or (has_old and old == new):
        return
    # A binary patch needs no more of the earlier content than its id.
    old_lines, new_lines = _lines(old) if has_old else None, _lines(new)
    if old_lines is None or new_lines is None:
        yield from _binary(new)
        return
    end = "\t" if " " in path else ""
    yield f"--- {old_name + end if before else '/dev/null'}\n+++ {new_name + end if after else '/dev/null'}\n"
    yield from _hunks(old_lines, new_lines)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for group in _Matcher(old, new).get_grouped_opcodes(_CONTEXT):
        (_, i, _, j, _), (_, _, last_i, _, last_j) = group[0], group[-1]
        yield f"@@ -{_range(i, last_i)} +{_range(j, last_j)} @@\n"
        for tag, i1, i2, j1, j2 in group:
            marked = [(" " if tag == "equal" else "-") + line for line in old[i1:i2]]
            marked += [] if tag == "equal" else ["+" + line for line in new[j1:j2]]
            yield from (x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in marked)


class _Matcher(SequenceMatcher[str]):
    """Matches only what lies between the common start and the common end."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        head = _common_start(old, new)
        tail = _common_start(old[head:][::-1], new[head:][::-1])
        i, j = len(old) - tail, len(new) - tail
        middle = _TiringMatcher(old[head:i], new[head:j]).get_matching_blocks()[:-1]
        return [Match(0, 0, head), *(Match(a + head, b + head, n) for a, b, n in middle), Match(i, j, tail)]


class _TiringMatcher(SequenceMatcher[str]):
    """difflib can take cubic time. Once the effort is spent, the stretches that are left are replaced whole."""

    b2j: dict[str, list[int]]

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._effort_up_to = list(accumulate((1 + len(self.b2j.get(line, ())) for line in old), initial=0))
        self._effort_left = _MOST_EFFORT

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        effort = self._effort_up_to[-1 if ahi is None else ahi] - self._effort_up_to[alo]
        if effort > self._effort_left:
            return Match(alo, blo, 0)
        self._effort_left -= effort
        return super().find_longest_match(alo, ahi, blo, bhi)


def _common_start(old: list[str], new: list[str]) -> int:
    different = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(different, min(len(old), len(new)))


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _lines(data: bytes) -> list[str] | None:
    """None for what is not text. A patch has to survive being a string in JSON."""
    try:
        return None if b"\0" in data else re.findall(r"[^\n]*\n|[^\n]+", data.decode())
    except UnicodeDecodeError:
        return None


def _binary(data: bytes) -> Iterator[str]:
    yield f"GIT binary patch\nliteral {len(data)}\n"
    packed, lengths = zlib.compress(data), string.ascii_uppercase + string.ascii_lowercase
    for start in range(0, len(packed), len(lengths)):
        piece = packed[start : start + len(lengths)]
        yield f"{lengths[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n"
    yield "\n"


def _mode(file: File) -> str:
    return "120000" if file.is_link else "100755" if file.mode & 0o100 else "100644"


def _blob_id(file: File | None) -> str:
    if file is None:
        return NO_BLOB
    return file.blob_id or blob_id([file.data], len(file.data))


def _quoted(name: str) -> str:
    raw = name.encode(errors="surrogateescape")
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], raw)
    return name if escaped == raw else f'"{escaped.decode()}"'
