"""What a runner says of its own run, whichever runner printed the output."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from donegate.runners.summary_formats import FORMATS, Format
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


def read_summary(output: str) -> Summary:
    """Of all the runs in the output together."""
    text = plain(output)
    closings = read_closings(text)
    names = [name for form in FORMATS if form.started(text) or form.closing.search(text) for name in form.names(text)]
    if not closings:
        return Summary(failing=list(dict.fromkeys(name for form in FORMATS for name in form.names(text))))
    # A runner that began more often than it closed has crashed, or the output is cut.
    closed = Counter(form.runner for form, _ in closings)
    whole = not is_broken_off(text) and not any(
        form.started(text) > closed[form.runner] or (closed[form.runner] and form.stopped_early(text))
        for form in FORMATS
    )
    total = together([summary for _, summary in closings])
    failures = _failures(closings, text)
    passed = None if total.passed and not whole else total.passed
    failing = [] if failures == 0 else _numbered(names)
    return Summary(passed, total.tests_run, whole and failures is not None, failing, failures)


def plain(output: str) -> str:
    return "\n".join(line[:_LONGEST_LINE].rstrip() for line in without_colour(output).splitlines()) + "\n"


def is_broken_off(text: str) -> bool:
    return _BROKEN_OFF.search(_ASSERTION_DETAIL.sub("", text)) is not None


def read_closings(text: str) -> list[tuple[Format, Summary]]:
    """Each closing line in `plain` text by itself, in order, and without names."""
    found = [(match.start(), form, match) for form in FORMATS for match in form.closing.finditer(text)]
    closings = []
    for _, form, match in sorted(found, key=lambda entry: entry[0]):
        tests, failures = form.count(match[0])
        passed = False if failures != 0 or form.stopped_early(match[0]) else None if tests == 0 else True
        closings.append((form, Summary(passed, tests, True, [], failures)))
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


def _failures(closings: list[tuple[Format, Summary]], text: str) -> int | None:
    """Go counts none, but names each. A build that fails over its tests is no further failure."""
    counted = together(
        [summary for form, summary in closings if form.runner not in ("go", "jvm")] or [Summary(failures=0)]
    )
    failed = {form.runner: form for form, summary in closings if summary.passed is False}
    named = len(failed["go"].names(text)) if "go" in failed else 0
    if counted.failures is None or ("go" in failed and not named) or ("jvm" in failed and not counted.failures):
        return None
    return counted.failures + named


def _numbered(names: list[str]) -> list[str]:
    """A second failure of the same name is another failure."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered
