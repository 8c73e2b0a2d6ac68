"""Oxlint. Warnings alone tell nothing, since it prints the same when `--deny-warnings` makes them fail."""

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, failure, tally

_CLEAN = r"Found 0 warnings and 0 errors\.$(?!\nFinished in \S++ on 0 files)"


class Oxlint(Runner):
    name = "oxlint"
    kind = "lint"
    commands = ("oxlint",)
    closings = (
        Closing(rf"{_CLEAN}|Found \d++ warnings? and [1-9]\d*+ errors?\.$", tally("", "error")),
        Closing(r"Exceeded maximum number of warnings\. Found \d", failure),
    )
    failing = r"  [x×] (.*+)\n ++(?:,-|╭─)\[([^:\n]++):\d++:\d++\]"  # noqa: RUF001


RUNNER = Oxlint()
