"""Mocha: the outline of the `spec` reporter, and the list of failures that closes a run."""

import re
from collections.abc import Iterator, Mapping, Sequence

from donegate.runners.base import FINISHED, Runner, Status, worst_of
from donegate.runners.closings import Closing, tally
from donegate.runners.injection import into_node
from donegate.runners.narrowing import for_scripts
from donegate.runners.roll_call import Case

# Depth and titles have limits, since the id of every test in a suite repeats them.
LONGEST_TITLE = 300
_INDENTED = re.compile(r"^((?>(?:  ){1,16}))(\S.*)", re.MULTILINE)

_MARKS = {"✓": Status.PASSED, "✔": Status.PASSED, "-": Status.SKIPPED}
_RESULT = re.compile(r"([✓✔-]|\d++\)) (.*)")
_DURATION = re.compile(r" \(\d++ms\)$")
_TOTALS = re.compile(r"^  (\d{1,9}) (passing(?= \()|failing$)", re.MULTILINE)
_FAILURE = re.compile(r"^  \d++\) (.*+(?>(?:\n {7}.*+)*))(?<=:)", re.MULTILINE)
_TESTS_LEFT_OUT = re.compile(r'"(before all|before each|after each)" hook|Uncaught error outside test suite')
_HOOK = r'"(?:before|after) (?:all|each)" hook'
_GRUNT_TASK = re.compile(r'^Running "mocha', re.MULTILINE)


class Mocha(Runner):
    name = "mocha"
    titles_are_text = True
    commands = ("mocha",)
    config_files = r"\.mocharc\.[a-z]+|mocha\.opts"
    config_keys: Mapping[str, tuple[str, ...]] = {"package.json": ("mocha",)}
    writes_report = True
    closings = (
        Closing(
            r" *\d+ passing \(\d+\w+\)(?:\n +\d+ pending)?(?:\n +\d+ failing)?", tally("passing failing", "failing")
        ),
    )
    early = rf" ++\d++\) .*{_HOOK}| {{7}} *+{_HOOK}"
    passes_line_by_line = True

    def prepare(self, folder: str, command: str) -> list[str]:
        return into_node(folder, command, "mocha.cjs")

    def narrow(self, folder: str, command: str, only: Sequence[Case]) -> list[str]:
        return for_scripts(folder, only)

    def stops_in_silence(self, command: str, log: str) -> bool:
        return re.search(r"\s(-b|--bail)\b", command) is not None

    def is_quiet(self, arguments: Sequence[str]) -> bool | None:
        return True if {"-f", "-o"} & set(arguments) else None

    def cases(self, log: str) -> Iterator[Case]:
        for path, status in _results(log):
            is_test = not re.match(f"{_HOOK}|Uncaught error outside", path[-1])
            printed = " ".join(path) if status is Status.FAILED else ""
            yield Case(" > ".join(path), status, title=path[-1] if is_test else "", printed=printed)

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
