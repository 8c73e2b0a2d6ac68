"""Take in whatever a command prints, in bounded memory."""

from typing import BinaryIO

_HEAD = 64 * 1024
_TAIL = 192 * 1024
_LOG_LIMIT = 2 * 1024**3  # a command that prints for ever must not fill the disk


class Output:
    """Keeps the start and the end, and streams all of it to a log."""

    def __init__(self, log: BinaryIO | None = None) -> None:
        self._log = log
        self._kept = bytearray()
        self._size = 0

    def add(self, chunk: bytes) -> None:
        if self._log and self._size < _LOG_LIMIT:
            self._log.write(chunk)
        self._size += len(chunk)
        self._kept += chunk
        del self._kept[_HEAD:-_TAIL]

    def __str__(self) -> str:
        left_out = self._size - len(self._kept)
        gap = f"\n[... {left_out} bytes left out ...]\n".encode() if left_out else b""
        return (self._kept[:_HEAD] + gap + self._kept[_HEAD:]).decode(errors="replace")
