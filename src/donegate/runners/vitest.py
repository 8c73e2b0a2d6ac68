"""Vitest: the lines of `--reporter=verbose`, and the list of failures after them."""

import re
from collections.abc import Iterator

from donegate.runners.base import Runner, Status, worst_of

_MARKS = {"✓": Status.PASSED, "↓": Status.SKIPPED, "×": Status.FAILED, "FAIL": Status.FAILED}  # noqa: RUF001
_RESULT = re.compile(rf"^ *+({'|'.join(_MARKS)}) (.+)", re.MULTILINE)
_REMARKS = re.compile(r"(?: \d++ms)?(?: \(retry x\d++\))?(?: \[skipped\])?$")
_LAST_NUMBER = re.compile(r" \d++ ?m?s?$")


class Vitest(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    for mark, line in _RESULT.findall(output):
        test, status = _REMARKS.sub("", line).strip(), _MARKS[mark]
        yield test, status
        if status is not Status.SKIPPED:  # the official lists mistake a number that ends a title for a duration
            yield _LAST_NUMBER.sub("", test), status


RUNNER = Vitest()
