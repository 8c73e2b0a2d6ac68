"""Keep one marked block of a user's Markdown file up to date, and every other byte as it is."""

import codecs
import os
import re
from pathlib import Path

from donegate.errors import InputError

BEGIN, END = "<!-- donegate history: begin -->", "<!-- donegate history: end -->"

# A marker has a line of its own. Fenced code is matched only to be passed over, since it may quote the markers.
_MARKER = re.compile(
    rf"^\ufeff?[ \t]*(?:(?P<fence>```+|~~~+)[^`\n]*\n.*?^[ \t]*(?P=fence)|(?P<marker>{BEGIN}|{END})[ \t]*\r?$)",
    re.MULTILINE | re.DOTALL,
)
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def update(path: Path, content: str) -> None:
    try:
        old = path.read_bytes() if path.exists() else b""
        # Either way, the mark and any bytes that aren't valid text come back as they were.
        codec = (_WIDE[old[:2]], "surrogatepass") if old[:2] in _WIDE else ("utf-8", "surrogateescape")
        new = _with_block(old.decode(*codec), content, path).encode(*codec)
        if new != old:
            path.parent.mkdir(parents=True, exist_ok=True)
            _overwrite(path, old, new)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: this file can't be updated: {getattr(error, 'strerror', error)}") from None


def _with_block(text: str, content: str, path: Path) -> str:
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    inside = f"\n\n{content}\n".replace("\n", newline)
    markers = [match for match in _MARKER.finditer(text) if match["marker"]]
    if not markers:
        gap = "" if not text.lstrip("\ufeff") else newline if text.endswith("\n") else newline * 2
        return f"{text}{gap}{BEGIN}{inside}{END}{newline}"
    if [match["marker"] for match in markers] != [BEGIN, END]:
        lines = ", ".join(str(text.count("\n", 0, match.start()) + 1) for match in markers)
        raise InputError(f"{path}: line {lines}: expected one {BEGIN} and then one {END}; the file was left as it is")
    return text[: markers[0].end("marker")] + inside + text[markers[1].start() :]


def _overwrite(path: Path, old: bytes, new: bytes) -> None:
    """In place, since replacing the file would cut its links and change its owner."""
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0) as file:
        kept = old
        try:
            while (done := file.tell()) < len(new):
                file.write(new[done:])
            kept = new
        finally:
            if kept is old:  # as on a full disk
                os.pwrite(file.fileno(), old, 0)
            file.truncate(len(kept))
