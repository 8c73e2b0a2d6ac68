"""The lines with which a runner closes its log, and the numbers in them."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

Kind = Literal["test", "typecheck", "lint", "build"]
NUMBER_FIRST = r"(?P<n>\d+) (?P<word>\w+)"
WORD_FIRST = r"(?P<word>(?:expected )?\w+)(?:: |=| )(?P<n>\d+)"
PATH = r"(?:[A-Za-z]:)?[^\s:][^:\n]*+"  # up to the colon before a line number


class Counts(NamedTuple):
    tests: int | None
    """Those that ran, so without the skipped ones. None if the runner does not count them."""
    failures: int | None
    """None if there are some, but the runner does not count them."""
    passes: int = 0


class Closing(NamedTuple):
    pattern: str
    """It matches from the start of a line."""
    read: Callable[[str], Counts]
    """Is given the text that matched."""
    kind: Kind | None = None
    """What it sums up, if that is not the runner's own kind."""
    only_a_verdict: bool = False
    """A failure here is no further one: it stands for those that the runner counts or names elsewhere."""
    in_roll_call: bool = True
    """If not, it tells how a command went, but nothing of whether the runner's tests came to their end."""


@cache
def at_line_start(pattern: str) -> re.Pattern[str]:
    """Compiled on first use, since grading a row needs none of these. An empty pattern matches nothing."""
    return re.compile(f"^(?:{pattern})" if pattern else r"\A(?!)", re.MULTILINE)


@cache
def after_a_line_break(pattern: str) -> re.Pattern[str]:
    """It is found many times faster than with `^`, which is tried at every letter. The text must begin with one."""
    return re.compile(f"\n(?:{pattern})", re.MULTILINE)


def tally(
    ran: str, failed: str, *, idle: str = "", passed: str = "", form: str = NUMBER_FIRST
) -> Callable[[str], Counts]:
    """Adds up the numbers that stand with these words, which are given in lower case and without a last `s`.

    The `idle` ones are among those of `ran`, but did not run. Without `passed`, what ran and did not fail has passed.
    """

    def count(text: str) -> Counts:
        numbers: Counter[str] = Counter()
        for match in re.finditer(rf"\b{form}", text):
            numbers[match["word"].lower().removesuffix("s")] += int(match["n"])
        tests, failures, skipped, passes = (
            sum(numbers[word] for word in words.split()) for words in (ran, failed, idle, passed)
        )
        tests = max(0, tests - skipped)
        return Counts(tests if ran else None, failures, passes if passed else max(0, tests - failures))

    return count


def success(closing: str) -> Counts:
    return Counts(None, 0)


def failure(closing: str) -> Counts:
    return Counts(None, None)


def end_of_build(pattern: str) -> Closing:
    """A build tool's last word, which has `SUCCESS` in it if all went well."""
    return Closing(pattern, lambda text: Counts(None, 0 if "SUCCESS" in text else None), "build", only_a_verdict=True)


def one_line(text: str) -> str:
    return " ".join(text.split())


def without_line_numbers(complaint: str) -> str:
    return re.sub(r"\bline \d++", "line", complaint)
