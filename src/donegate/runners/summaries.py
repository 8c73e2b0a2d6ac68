"""What a runner says of its own run, whichever runner printed the output."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from donegate.runners import RUNNERS
from donegate.runners.base import Runner, Status
from donegate.runners.closings import Kind, at_line_start, one_line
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
    finished: bool = False
    """It ran all that it set out to, as far as the output shows. Not every runner tells of stopping early."""
    failing: list[str] = field(default_factory=list)
    """Names that stay the same from run to run."""
    failures: int | None = None
    """By the runner's own count, so `failing` names them all only if it is as long."""


@dataclass(frozen=True)
class Closed:
    """One closing in an output."""

    runner: Runner
    kind: Kind
    summary: Summary
    only_a_verdict: bool


def read_summary(output: str) -> Summary:
    """Of all the runs in the output together."""
    text = plain(output)
    closings = read_closings(text)
    closed = Counter(closing.runner for closing in closings)
    runners = RUNNERS.all()
    if not closings:
        cases = (case for runner in runners if runner.closings for case in runner.cases(text))
        return Summary(failing=list(dict.fromkeys(one_line(case.printed) for case in cases if case.printed)))
    names = {runner: _failing(runner, text) for runner in runners if closed[runner] or runner.started(text)}
    # A runner that began more often than it closed has crashed, or the output is cut.
    whole = not is_broken_off(text) and not any(
        runner.started(text) > closed[runner] or runner.stopped_early(text) for runner in names
    )
    total = together([closing.summary for closing in closings])
    counts = [_failures([each for each in closings if each.runner is runner], names[runner]) for runner in closed]
    failures = None if None in counts else sum(filter(None, counts))
    passed = None if total.passed and not whole else total.passed
    failing = [] if failures == 0 else _numbered([name for own in names.values() for name in own])
    return Summary(passed, total.tests_run, whole and failures is not None, failing, failures)


def plain(output: str) -> str:
    return "\n".join(line[:_LONGEST_LINE].rstrip() for line in without_colour(output).splitlines()) + "\n"


def is_broken_off(text: str) -> bool:
    return _BROKEN_OFF.search(_ASSERTION_DETAIL.sub("", text)) is not None


def read_closings(text: str) -> list[Closed]:
    """Each closing line in `plain` text by itself, in order, and without names."""
    found = [
        (match, runner, form)
        for runner in RUNNERS.all()
        for form in runner.closings
        for match in at_line_start(form.pattern).finditer(text)
    ]
    closings = []
    for match, runner, form in sorted(found, key=lambda entry: entry[0].start()):
        tests, failures, _ = form.read(match[0])
        passed = False if failures != 0 or runner.stopped_early(match[0]) else None if tests == 0 else True
        summary = Summary(passed, tests, True, [], failures)
        closings.append(Closed(runner, form.kind or runner.kind, summary, form.only_a_verdict))
    return closings


def together(summaries: Sequence[Summary]) -> Summary:
    results = {summary.passed for summary in summaries}
    tests = [summary.tests_run for summary in summaries if summary.tests_run is not None]
    uncounted = any(summary.tests_run is None and summary.passed for summary in summaries)
    failures = [summary.failures for summary in summaries]
    return Summary(
        passed=False if False in results else True if True in results else None,
        tests_run=sum(tests) if any(tests) or (tests and not uncounted) else None,
        finished=bool(summaries) and all(summary.finished for summary in summaries),
        failures=None if None in failures or not failures else sum(filter(None, failures)),
    )


def _failing(runner: Runner, text: str) -> list[str]:
    """What the runner itself lists as failures, which not all do for a file that fails to load."""
    failed = (case for case in runner.cases(text) if case.status is Status.FAILED)
    return [one_line(case.printed or case.name) for case in failed if case.title or case.printed]


def _failures(closings: list[Closed], names: list[str]) -> int | None:
    """Of one runner. Go counts none, but names each. A build that fails over its tests is no further failure."""
    counted = together([each.summary for each in closings if not each.only_a_verdict] or [Summary(failures=0)]).failures
    if counted == 0 and any(each.only_a_verdict and each.summary.passed is False for each in closings):
        return len(names) or None
    return counted


def _numbered(names: list[str]) -> list[str]:
    """A second failure of the same name is another failure."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered
