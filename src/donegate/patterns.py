"""Path patterns as users write them, in the syntax of .gitignore."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache


def ruling(patterns: Iterable[str], path: str) -> bool | None:
    """What the last pattern that matches says: True, False for a `!pattern`, or None if none matches."""
    return compiled(tuple(patterns))(path)


def matches(patterns: Iterable[str], path: str) -> bool:
    return bool(ruling(patterns, path))


@lru_cache(maxsize=1024)
def compiled(patterns: tuple[str, ...]) -> Callable[[str], bool | None]:
    if not patterns:
        return lambda _: None
    from pathspec import PathSpec  # slow to import, and most stops of the hook have no pattern

    # To git, `./src` would silently match nothing.
    spec = PathSpec.from_lines("gitignore", [re.sub(r"^(!?)\./", r"\1/", line) for line in patterns])
    return lambda path: spec.check_file(path).include
