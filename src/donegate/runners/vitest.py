"""Vitest: the lines of `--reporter=verbose`, and the list of failures after them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from donegate.runners.base import SCRIPT_ENDING, Plan, Runner, Status, worst_of
from donegate.runners.closings import Closing, Kind
from donegate.runners.commands import with_option
from donegate.runners.injection import into_node
from donegate.runners.jest import count_files_and_tests
from donegate.runners.narrowing import for_scripts
from donegate.runners.roll_call import Case

_MARKS = {"✓": Status.PASSED, "↓": Status.SKIPPED, "×": Status.FAILED, "FAIL": Status.FAILED}  # noqa: RUF001
_RESULT = re.compile(rf"^ *+({'|'.join(_MARKS)}) (.+)", re.MULTILINE)
_REMARKS = re.compile(r"(?: \d++ms)?(?: \((?:retry|repeat) x\d++\)){0,2}(?: \d++ MB heap used)?(?: \[skipped\])?$")
_FILE_AGAIN = re.compile(r" \[ [^\[]* \]$")
_LAST_NUMBER = re.compile(r" \d++ ?m?s?$")


class Vitest(Runner):
    name = "vitest"
    titles_are_text = True
    commands = ("vitest",)
    other_commands: Mapping[str, Kind | None] = dict.fromkeys(
        ("vitest -v", "vitest list", "vitest init", "vitest bench")
    )
    config_files = (
        rf"vitest\.(config|conf|setup|workspace)\.({SCRIPT_ENDING}|json)|(setupTests|(test|vitest)-setup)\.[a-z]+"
    )
    writes_report = True
    closings = (
        Closing(
            r" *Test Files  .*\n +Tests  .*(?:\nType Errors .*)?(?:\n +Errors  .*)?|No test files found.*code 0",
            count_files_and_tests,
        ),
        # Passes alone prove nothing, since a file may have failed to load.
        Closing(r" {6}Tests  \d+ failed .*", count_files_and_tests, in_roll_call=False),
    )
    start = r" RUN  v\d"
    early = r"⎯+ (?:Failed Suites|Unhandled)"

    def prepare(self, folder: str, command: str) -> list[str]:
        return into_node(folder, command, "vitest.cjs")

    def narrow(self, folder: str, command: str, only: Sequence[Case]) -> list[str]:
        return for_scripts(folder, only)

    def cases(self, log: str) -> Iterator[Case]:
        for mark, line in _RESULT.findall(log):
            # The marks of failures only repeat the list. Without the verbose reporter a mark stands for a file.
            name = _FILE_AGAIN.sub("", line.strip()) if mark == "FAIL" else _REMARKS.sub("", line).strip()
            file, *titles = name.split(" > ")
            file = file.rpartition("| ")[2].strip()  # after the project's name
            if mark == "FAIL" and line[0] == " ":  # Jest has one space less
                yield Case(name, Status.FAILED, file, "".join(titles[-1:]), printed=name)
            elif _MARKS[mark] is not Status.FAILED and titles and re.search(rf"\.{SCRIPT_ENDING}$", file):
                yield Case(name, _MARKS[mark], file, titles[-1])

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        """Only the verbose reporter names a test with its file. A list without such names was made from another."""
        if "verbose" in command or not any(re.search(rf"\.{SCRIPT_ENDING} > ", test) for test in tests):
            return Plan(command)
        return Plan(with_option(command, "vitest", "--reporter=verbose"))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    for mark, line in _RESULT.findall(output):
        test, status = _REMARKS.sub("", line).strip(), _MARKS[mark]
        yield test, status
        if status is not Status.SKIPPED:  # the official lists mistake a number that ends a title for a duration
            yield _LAST_NUMBER.sub("", test), status


RUNNER = Vitest()
