"""Text from agents and tests, made fit to show."""

import re

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([B0])")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def without_colour(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """The text with nothing left in it that a terminal would obey or an encoder refuse."""
    plain = without_colour(text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], plain)


def is_unicode(text: str) -> bool:
    """Not so with half a surrogate pair from JSON, or a byte of a file's name that did not decode."""
    return text.isascii() or not re.search(r"[\ud800-\udfff]", text)


CUT_OFF = "[output truncated]"
"""Marks an output of which a part is missing."""


def shorten(text: str, limit: int) -> str:
    """Cut out the middle. The end gets the larger share, since runners put their summary there."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[... {len(text) - limit} characters left out ...]\n{text[head - limit :]}"


def some_of(names: list[str] | tuple[str, ...], most: int = 10) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def bash_literal(text: str) -> str:
    """A bash word in plain ASCII, which no locale, terminal or newline conversion can change."""
    data = re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text).encode(errors="surrogateescape")
    escaped = re.sub(rb"[^\n -~]|['\\!]", lambda byte: b"\\%03o" % byte[0][0], data)
    return f"$'{escaped.decode()}'"
