"""The files that the runners' configuration extends or loads."""

import posixpath
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from donegate.judge.reach import Reach, words_of

_INCLUDES = re.compile(
    r"\b(?:extends?|require|file|setupFiles\w*|globalSetup)['\"]? ?[:=] ?(\[[^]]{0,1000}|['\"]?[^\s'\",]{1,200})"
)
_MOST_SETTINGS = 50


async def included_by(reach: Reach, files: frozenset[str], read: Callable[[str], Awaitable[bytes]]) -> frozenset[str]:
    """Those of `files` that the checks' settings lead to. `read` may raise FileNotFoundError."""
    pattern, included = re.compile(reach.configuration.pattern), set[str]()
    settings = [path for path in files if not path.endswith(".py") and pattern.search(path)]
    pending = sorted(settings, key=len, reverse=True)[-_MOST_SETTINGS:]
    while pending:
        with suppress(FileNotFoundError):
            text = (await read(path := pending.pop())).decode(errors="replace")
            words = words_of(value.replace("<rootDir>", ".") for value in _INCLUDES.findall(text))
            named = {posixpath.normpath(f"{path}/../{word}{end}") for word in words for end in ("", ".js", ".json")}
            pending += (named & files) - included
            included |= named & files
    return frozenset(included)
