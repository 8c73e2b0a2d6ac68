"""Flake8. It closes with nothing, so its last complaint stands for a closing."""

from collections.abc import Mapping

from donegate.runners.base import Runner
from donegate.runners.closings import PATH, Closing, failure, without_line_numbers

_PLACE = rf"{PATH}(?<=\.py):\d++:\d++: "
# Ruff can print the same lines, but goes on with the source or with a count.
_LAST = rf"{_PLACE}[A-Z]{{1,3}}\d{{3}} .*+\n(?!{_PLACE}| *+\||Found \d++ error)"


class Flake8(Runner):
    name = "flake8"
    kind = "lint"
    commands = ("flake8",)
    config_files = r"\.flake8"
    config_keys: Mapping[str, tuple[str, ...]] = {"setup.cfg": ("flake8*",), "tox.ini": ("flake8*",)}
    closings = (Closing(_LAST, failure, only_a_verdict=True),)
    early = rf"{_PLACE}E9\d\d "  # nothing else is said of a file that it can't parse
    failing = rf"({PATH}):\d++:\d++: ([A-Z]++\d++) (.*)"
    closes_only_to_fail = True

    def listed_failures(self, log: str) -> list[str]:
        return [without_line_numbers(name) for name in super().listed_failures(log)]


RUNNER = Flake8()
