"""Ruff."""

from collections.abc import Mapping

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, tally

_NOT_BIOME = r"(?<! fixes applied\.\n)(?<!\d file\.\n)(?<!\d files\.\n)"


class Ruff(Runner):
    name = "ruff"
    kind = "lint"
    commands = ("ruff check", "ruff format --check")
    config_files = r"\.?ruff\.toml"
    config_keys: Mapping[str, tuple[str, ...]] = {"pyproject.toml": ("tool.ruff",)}
    closings = (
        Closing(rf"All checks passed!|{_NOT_BIOME}Found \d+ errors?\.$", tally("", "error")),
        Closing(r"Found \d+ errors? \(\d+ fixed, \d+ remaining\)\.$", tally("", "remaining")),
    )
    failing = r"(\S+):\d+:\d+: ([A-Z]+\d+) (?:\[\*\] )?(.*)|([A-Z]+\d+) (?:\[\*\] )?(.*)\n +--> (.+?):\d+:\d+$"


RUNNER = Ruff()
