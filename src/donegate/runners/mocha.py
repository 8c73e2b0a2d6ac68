"""Mocha: the outline of the `spec` reporter, and the list of failures that closes a run."""

import re
from collections.abc import Iterator

from donegate.runners.base import Runner, Status, worst_of

# Where only failures are named, no result at all means a crash. So a run that got to its end has this one.
FINISHED = {"(the run reached its end)": Status.PASSED}

# Depth and titles have limits, since the id of every test in a suite repeats them.
LONGEST_TITLE = 300
_INDENTED = re.compile(r"^((?>(?:  ){1,16}))(\S.*)", re.MULTILINE)

_MARKS = {"✓": Status.PASSED, "✔": Status.PASSED, "-": Status.SKIPPED}
_RESULT = re.compile(r"([✓✔-]|\d++\)) (.*)")
_DURATION = re.compile(r" \(\d++ms\)$")
_TOTALS = re.compile(r"^  (\d{1,9}) (passing(?= \()|failing$)", re.MULTILINE)
_FAILURE = re.compile(r"^  \d++\) (.*+(?>(?:\n {7}.*+)*))(?<=:)", re.MULTILINE)
_TESTS_LEFT_OUT = re.compile(r'"(before all|before each|after each)" hook|Uncaught error outside test suite')
_GRUNT_TASK = re.compile(r'^Running "mocha', re.MULTILINE)


class Mocha(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        # With --force, grunt goes on to the next run after one that crashed.
        runs = _GRUNT_TASK.split(output)[1:] or [output]
        if not all(map(_ran_everything, runs)):
            return {}
        return FINISHED | worst_of(
            (separator.join(path), status) for path, status in _results(output) for separator in ": "
        )


def outline(output: str, result: re.Pattern[str]) -> Iterator[tuple[list[str], str, str]]:
    """The suites, mark and title of each test in a report that nests by two spaces. Jest and Karma print one too."""
    suites: list[str] = []
    for indent, line in _INDENTED.findall(output):
        outer = suites[: len(indent) // 2 - 1]
        if test := result.match(line):
            yield outer, test[1], test[2].strip()
        else:
            suites = [*outer, line[:LONGEST_TITLE].strip()]


def _results(output: str) -> Iterator[tuple[list[str], Status]]:
    for suites, mark, title in outline(output, _RESULT):
        if mark in _MARKS:
            yield [*suites, _DURATION.sub("", title).strip()], _MARKS[mark]
    for titles in _FAILURE.findall(output):
        yield [title.strip() for title in titles[:-1].split("\n")], Status.FAILED


def _ran_everything(run: str) -> bool:
    """Whether a test that is not named as failing can be taken to have passed."""
    totals, failures = list(_TOTALS.finditer(run)), _FAILURE.findall(run)
    return (
        any(int(total[1]) for total in totals)
        and not re.search(r"\n ++[✓✔] ", run[totals[-1].end() :])  # another run began
        and sum(int(total[1]) for total in totals if total[2] == "failing") <= len(failures)
        and not any(map(_TESTS_LEFT_OUT.search, failures))
    )


RUNNER = Mocha()
