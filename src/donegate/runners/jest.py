"""Jest: a line for each file, the outline of `--verbose`, and `--json` put through jq as `[PASSED] id`."""

import re
from collections.abc import Iterator, Mapping, Sequence

from donegate.runners.base import SCRIPT_ENDING, Plan, Runner, Status, worst_of
from donegate.runners.closings import Closing, Counts, Kind, at_line_start, tally
from donegate.runners.commands import with_option
from donegate.runners.injection import into_node
from donegate.runners.mocha import outline
from donegate.runners.narrowing import for_scripts
from donegate.runners.roll_call import Case

_MARKS = {"✓": Status.PASSED, "✕": Status.FAILED, "○": Status.SKIPPED, "✎": Status.SKIPPED}
_WORDS = {"PASS": Status.PASSED, "FAIL": Status.FAILED, "PEND": Status.SKIPPED}
_RESULT = re.compile(r"([✓✕○✎]) (?:(?<=○ )skipped |(?<=✎ )todo )?(.*)")
_FLAT_RESULT = re.compile(r"^[ \[]?(PASS|FAIL|PEND(?=ING\]))(?:ED\]|ING\])? (.+)", re.MULTILINE)
_FAILURE = re.compile(r"^  ● (?!Console$|Test suite failed| )(.+)", re.MULTILINE)
_DURATION = re.compile(r" \([\d.]++ ?m?s\)$")
_TEST_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")
_BETWEEN = " › "  # noqa: RUF001
_FILE = r" ?(?:PASS|FAIL) ++(?:\S++ ++)??(\S+\.\w++)(?: \(.*\))?$"


def count_files_and_tests(closing: str) -> Counts:
    """Of Jest and of Vitest. A file that does not load fails without a failed test."""
    files, _, rest = closing.partition("\n")
    if files.lstrip().startswith("Tests"):  # the line of the files was cut off
        files, rest = "", files
    tests, failures, passes = tally("passed failed", "failed error", passed="passed")(rest)
    for line in (files, rest.partition("\n")[0]):
        *parts, total = map(int, re.findall(r"\d+", line) or [0])
        if line.endswith(")") and sum(parts) < total:  # vitest bailed out, or lost a worker
            return Counts(tests, None, passes)
    return Counts(tests, failures or (None if "failed" in files else 0), passes)


class Jest(Runner):
    name = "jest"
    titles_are_text = True
    commands = ("jest", "react-scripts test")
    other_commands: Mapping[str, Kind | None] = {"jest -v": None}
    config_files = rf"jest\.(config|conf|setup)\.({SCRIPT_ENDING}|json)|(setupTests|test-setup)\.[a-z]+"
    config_keys: Mapping[str, tuple[str, ...]] = {"package.json": ("jest",)}
    writes_report = True
    closings = (
        Closing(r"Test Suites: .*\nTests: .*|No tests found, exiting with code 0", count_files_and_tests),
        # All that `tail` or `grep` may leave.
        Closing(r"Tests: {7}\d+ failed, .*", count_files_and_tests, in_roll_call=False),
    )
    start = r" *● +process\.exit called"
    early = r"  ● Test suite failed to run|Test Suites: (?!.*skipped).* \d+ of \d+ total"

    def prepare(self, folder: str, command: str) -> list[str]:
        return into_node(folder, command, "jest.cjs")

    def narrow(self, folder: str, command: str, only: Sequence[Case]) -> list[str]:
        return for_scripts(folder, only)

    def cases(self, log: str) -> Iterator[Case]:
        once = at_line_start(r"Summary of all failing tests\n(?:(?!Test Suites: ).*+\n)*").sub("", log)
        pieces = ["", *at_line_start(_FILE).split(once)]
        for file, text in zip(pieces[::2], pieces[1::2], strict=True):
            if "\n  ● Test suite failed to run" in text:
                yield Case(file, Status.FAILED, file)
            tests = [test for test in _outlined(text.partition("\n  ● ")[0]) if file and test[1] is not Status.FAILED]
            # A test is listed once for each of its errors.
            for path, status in tests + [(path, Status.FAILED) for path in dict.fromkeys(_listed(text))]:
                printed = _BETWEEN.join(path) if status is Status.FAILED else ""
                yield Case(_BETWEEN.join(filter(None, [file, *path])), status, file, path[-1], printed=printed)

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        if re.search("--verbose|--json", command) or all(map(_TEST_FILE.fullmatch, tests)):
            return Plan(command)
        return Plan(with_option(command, "jest", "--verbose"))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    for word, test in _FLAT_RESULT.findall(output):
        yield _DURATION.sub("", test).strip(), _WORDS[word]
    tests = _outlined(output) + [(path, Status.FAILED) for path in _listed(output) if len(path) > 1]
    ran = {path[-1] for path, status in tests if status is not Status.SKIPPED}
    for path, status in tests:
        yield from ((separator.join(path), status) for separator in (" > ", " - "))
        # Most rows list the title alone. What `-t` leaves out shows as skipped, and may share it with a test that ran.
        if status is not Status.SKIPPED or path[-1] not in ran:
            yield path[-1], status


def _outlined(output: str) -> list[tuple[tuple[str, ...], Status]]:
    lines = outline(output, _RESULT)
    return [((*suites, _DURATION.sub("", title).strip()), _MARKS[mark]) for suites, mark, title in lines]


def _listed(output: str) -> list[tuple[str, ...]]:
    return [tuple(path.strip().split(_BETWEEN)) for path in _FAILURE.findall(output)]


RUNNER = Jest()
