"""Stylelint. It counts in ESLint's words, so its closing begins with the last row of its table."""

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, Counts, tally

_LAST_ROW = r" ++\d++:\d++ ++[✖⚠]  .*+\n(?: {6}.*+\n){0,5}\n"
_TOO_MANY = r"Max warnings exceeded: \d++ found"


def _count(closing: str) -> Counts:
    return Counts(None, None) if "Max warnings" in closing else tally("", "error")(closing.rpartition("\n")[2])


class Stylelint(Runner):
    name = "stylelint"
    kind = "lint"
    commands = ("stylelint",)
    closings = (Closing(rf"{_LAST_ROW}(?:[✖⚠] )?\d++ problems? \(.*+(?:\n++{_TOO_MANY})?|{_TOO_MANY}", _count),)


RUNNER = Stylelint()
