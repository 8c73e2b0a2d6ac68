"""Pyright and basedpyright."""

from collections.abc import Mapping

from donegate.runners.base import Runner
from donegate.runners.closings import PATH, Closing, tally

# basedpyright, which counts notes, may or may not fail for a warning.
_SUMMARY = r"(?!0 errors, [1-9]\d*+ warnings?, \d++ note)\d++ errors?, \d++ warnings?, \d++ (?:information|note)s?$"


class Pyright(Runner):
    name = "pyright"
    kind = "typecheck"
    commands = ("pyright", "basedpyright")
    config_files = r"pyrightconfig\.json"
    config_keys: Mapping[str, tuple[str, ...]] = {"pyproject.toml": ("tool.pyright", "tool.basedpyright")}
    closings = (Closing(_SUMMARY, tally("", "error")),)
    failing = rf"  ({PATH}):\d++:\d++ - error: (.*)"


RUNNER = Pyright()
