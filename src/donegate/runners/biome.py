"""Biome with its default reporter."""

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, Counts, tally

_CROSS = "[×✖]"  # noqa: RUF001
_CHECKED = r"Checked (?!0 files .*+\n(?!Found))\d++ files? in [\d.]++\w++\. (?:No fixes|Fixed) .*+"
_VERDICT = rf"  {_CROSS} (?:Some (?:errors|warnings) were emitted while|No files were processed in the specified)"


def _count(closing: str) -> Counts:
    errors = tally("", "error")(closing).failures
    return Counts(None, errors or (None if " were " in closing else 0))


class Biome(Runner):
    name = "biome"
    kind = "lint"
    commands = ("biome check", "biome lint", "biome ci")
    closings = (Closing(rf"{_CHECKED}(?:\nFound \d++ \w++\.)*(?:\n\w++ ━++\n\n{_VERDICT})?|{_VERDICT}", _count),)
    early = r"\S++ parse ━"
    failing = rf"([^\s:]++)(?::\d++:\d++)? ([\w/]++) ++(?:FIXABLE ++)?━++\n\n  {_CROSS} (.*)"
    passes_line_by_line = True


RUNNER = Biome()
