"""JSON that others wrote, read without trusting its shape."""

import json
import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

_decode = json.JSONDecoder(strict=False).decode


class Node:
    """A JSON value. Asking it for what it doesn't have gives something empty, never an error."""

    __slots__ = ("value",)

    def __init__(self, value: object = None) -> None:
        self.value = value

    def __getitem__(self, key: str) -> "Node":
        return Node(self.value[key]) if isinstance(self.value, dict) and key in self.value else _NOTHING

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __iter__(self) -> Iterator["Node"]:
        return map(Node, self.value if isinstance(self.value, list) else ())

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def string(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def strings(self) -> list[str]:
        return [item.value for item in self if isinstance(item.value, str)]

    @property
    def text(self) -> str:
        """A message's content: a string, or a list of parts of which some have `text`."""
        return self.string or "\n".join(part["text"].string for part in self if part["text"] and not part["thought"])

    @property
    def table(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def boolean(self) -> bool | None:
        return self.value if isinstance(self.value, bool) else None

    @property
    def integer(self) -> int | None:
        return self.value if type(self.value) is int else None

    @property
    def count(self) -> int:
        return max(self.integer or 0, 0)

    @property
    def number(self) -> float | None:
        return self.value if isinstance(self.value, float) and math.isfinite(self.value) else self.integer

    @property
    def time(self) -> float | None:
        """Seconds since 1970, from an ISO date or from milliseconds."""
        try:
            return self.number / 1000 if self.number else datetime.fromisoformat(self.string).timestamp()
        except (ValueError, OverflowError):
            return None

    @property
    def decoded(self) -> "Node":
        """The JSON inside a string, as models write a call's arguments."""
        try:
            return Node(_decode(self.value)) if isinstance(self.value, str) else self
        except (ValueError, RecursionError):
            return Node()


_NOTHING = Node()
