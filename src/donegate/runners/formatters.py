"""Formatters, when they only check. A complaint is a whole file."""

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, Counts, failure, tally

_WOULD = r"\d++ files? would (?:be reformatted|be left unchanged|fail to reformat)"
_UNFORMATTED = r"\[warn\] Code style issues found in "
_ALL_WELL = "All matched files use Prettier code style!"


def _count_black(closing: str) -> Counts:
    return tally("", "reformatted fail", form=r"(?P<n>\d+) files? would (?:be )?(?P<word>\w+)")(closing)


def _count_prettier(closing: str) -> Counts:
    return Counts(None, 0 if closing == _ALL_WELL else None)


class Black(Runner):
    name = "black:check"
    kind = "lint"
    commands = ("black --check",)
    # Ruff counts in the same words, but has no such line above them, and leaves no file "unchanged".
    closings = (Closing(rf"(?:(?<=[✨💥]\n)|(?=.* left unchanged)){_WOULD}(?:, {_WOULD})*\.$", _count_black),)
    failing = r"would reformat (.+)"


class Prettier(Runner):
    name = "prettier:check"
    kind = "lint"
    commands = ("prettier --check", "prettier -c")
    closings = (
        # It says that all is well even after a file that it could not find or parse.
        Closing(rf"(?:\[error\] .*+\n)?{_ALL_WELL}", _count_prettier),
        Closing(rf"{_UNFORMATTED}|Error occurred when checking code style in ", failure, only_a_verdict=True),
    )
    early = r"\[error\] "
    failing = rf"(?!{_UNFORMATTED})\[warn\] (.+)"


BLACK = Black()
PRETTIER = Prettier()
