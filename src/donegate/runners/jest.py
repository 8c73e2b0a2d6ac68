"""Jest: a line for each file, the outline of `--verbose`, and `--json` put through jq as `[PASSED] id`."""

import re
from collections.abc import Iterator, Sequence

from donegate.runners.base import Plan, Runner, Status, worst_of
from donegate.runners.commands import calls_of, with_arguments
from donegate.runners.mocha import outline

_MARKS = {"✓": Status.PASSED, "✕": Status.FAILED, "○": Status.SKIPPED, "✎": Status.SKIPPED}
_WORDS = {"PASS": Status.PASSED, "FAIL": Status.FAILED, "PEND": Status.SKIPPED}
_RESULT = re.compile(r"([✓✕○✎]) (?:(?<=○ )skipped |(?<=✎ )todo )?(.*)")
_FLAT_RESULT = re.compile(r"^[ \[]?(PASS|FAIL|PEND(?=ING\]))(?:ED\]|ING\])? (.+)", re.MULTILINE)
_FAILURE = re.compile(r"^  ● (.+)", re.MULTILINE)
_DURATION = re.compile(r" \([\d.]++ ?m?s\)$")
_TEST_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")


class Jest(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        if re.search("--verbose|--json", command) or all(map(_TEST_FILE.fullmatch, tests)):
            return Plan(command)
        additions = []
        for call in calls_of(r"jest|(?:npm|yarn)(?: run)? test[\w:-]*", command):
            npm_would_take_it = re.search(r"\bnpm (run )?test", call[0]) and "--" not in call["arguments"].split()
            additions.append((call, "-- --verbose" if npm_would_take_it else "--verbose"))
        return Plan(with_arguments(command, additions))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    for word, test in _FLAT_RESULT.findall(output):
        yield _DURATION.sub("", test).strip(), _WORDS[word]
    tests = [
        ([*suites, _DURATION.sub("", title).strip()], _MARKS[mark]) for suites, mark, title in outline(output, _RESULT)
    ]
    tests += [(path.strip().split(" › "), Status.FAILED) for path in _FAILURE.findall(output) if " › " in path]  # noqa: RUF001
    ran = {path[-1] for path, status in tests if status is not Status.SKIPPED}
    for path, status in tests:
        yield from ((separator.join(path), status) for separator in (" > ", " - "))
        # Most rows list the title alone. What `-t` leaves out shows as skipped, and may share it with a test that ran.
        if status is not Status.SKIPPED or path[-1] not in ran:
            yield path[-1], status


RUNNER = Jest()
