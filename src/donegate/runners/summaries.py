"""What a runner says of its own run, whichever runner printed the output."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from donegate.runners import RUNNERS
from donegate.runners.base import Runner
from donegate.runners.closings import Kind, after_a_line_break, at_line_start
from donegate.text import without_colour

_LONGEST_LINE = 500  # so that no pattern takes more than linear time
_BROKEN_OFF = re.compile(
    r"^(?:Killed|Terminated|Aborted|Segmentation fault|KeyboardInterrupt|Fatal Python error|FATAL ERROR)\b"
    r"|\[\.\.\. \d+ \w+ left out|(?i:\btruncated\b[^\n]{0,40}(?:\]|…|\.\.\.)|output truncated|truncated output)",
    re.MULTILINE,
)
_ASSERTION_DETAIL = re.compile(r"^E .*", re.MULTILINE)  # pytest truncates these, which cuts off nothing


@dataclass(frozen=True)
class Summary:
    passed: bool | None = None
    """None without a summary, or if it reports neither a failure nor a test."""
    tests_run: int | None = None
    """Without the skipped ones. None where the runner does not count them."""
    failures: int | None = None
    """By the runner's own count."""


@dataclass(frozen=True)
class Closed:
    """One closing in an output."""

    runner: Runner
    kind: Kind
    summary: Summary
    text: str
    in_roll_call: bool


def plain(output: str) -> str:
    return "\n".join(line[:_LONGEST_LINE].rstrip() for line in without_colour(output).splitlines()) + "\n"


def is_broken_off(text: str) -> bool:
    return _BROKEN_OFF.search(_ASSERTION_DETAIL.sub("", text)) is not None


def read_closings(text: str) -> list[Closed]:
    """Each closing line in `plain` text by itself, in order, and without names."""
    lines = f"\n{text}"
    found = [
        (match, runner, form)
        for runner in (RUNNERS.all() if text.strip() else ())
        for form in runner.closings
        if after_a_line_break(form.pattern).search(lines)
        for match in at_line_start(form.pattern).finditer(text)
    ]
    closings, ends = [], dict[tuple[str, Kind | None], int]()
    for match, runner, form in sorted(found, key=lambda entry: entry[0].start()):
        if not form.in_roll_call and match.start() < ends.get((runner.name, form.kind), 0):
            continue  # a scrap of the closing before
        ends[runner.name, form.kind] = match.end()
        tests, failures, _ = form.read(match[0])
        passed = False if failures != 0 or runner.stopped_early(match[0]) else None if tests == 0 else True
        summary = Summary(passed, tests, failures)
        closings.append(Closed(runner, form.kind or runner.kind, summary, match[0], form.in_roll_call))
    return closings


def together(summaries: Sequence[Summary]) -> Summary:
    results = {summary.passed for summary in summaries}
    tests = [summary.tests_run for summary in summaries if summary.tests_run is not None]
    uncounted = any(summary.tests_run is None and summary.passed for summary in summaries)
    failures = [summary.failures for summary in summaries]
    return Summary(
        passed=False if False in results else True if True in results else None,
        tests_run=sum(tests) if any(tests) or (tests and not uncounted) else None,
        failures=None if None in failures or not failures else sum(filter(None, failures)),
    )
