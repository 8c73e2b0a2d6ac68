"""Playwright's test runner, with the reporters `list`, `line` and `dot`."""

import re

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, Counts, at_line_start, one_line, tally

_TEST = r" {4}\S.*+\n"
_PART = (
    rf"(?:  \d++ (?:failed|interrupted|flaky)\n(?:{_TEST})+|  \d++ (?:skipped|did not run)\n"
    r"|  \d++ passed \([\d.]++(?:ms|[smh])\)\n|  \d++ errors? w\w++ not a part of any test.*+\n)"
)
_FAILED = r"  \d++ failed\n(?= {4}.* › )"  # noqa: RUF001
# Passes come last, so they count only where the line before the summary shows that no failure was cut off.
_BEFORE = r"(?:[·°±×FT]*+|\[\d++/\d++\] .*+)\n"  # noqa: RUF001
_SUMMARY = rf"(?:{_BEFORE}(?=(?:  \d++ skipped\n)?  \d++ (?:passed \(|flaky\n|interrupted\n))|(?={_FAILED})){_PART}+"


def _count(closing: str) -> Counts:
    numbers = "\n".join(re.findall(r"^  \d++ \w++", closing, re.MULTILINE))
    counts = tally("passed flaky failed", "failed")(numbers)
    return counts._replace(failures=counts.failures or None) if re.search("error|interrupted", numbers) else counts


class Playwright(Runner):
    name = "playwright"
    titles_are_text = True
    commands = ("playwright test",)
    closings = (Closing(_SUMMARY, _count),)
    passes_line_by_line = True
    grades_rows = False

    def listed_failures(self, log: str) -> list[str]:
        tests = "".join(at_line_start(rf"{_FAILED}((?:{_TEST})+)").findall(log)).splitlines()
        return [one_line(re.sub(r":\d++:\d++ ", " ", test.rstrip("─"), count=1)) for test in tests]

    def stopped_early(self, log: str) -> bool:
        left_out = at_line_start(r"  \d++ (?:did not run$|interrupted$|errors? w\w++ not a part)").search(log)
        return bool(left_out and self.listed_failures(log))


RUNNER = Playwright()
