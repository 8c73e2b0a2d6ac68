"""Gradle's test events: `Class > method PASSED`."""

import re
from collections.abc import Iterator, Sequence

from donegate.runners.base import Plan, Runner, Status, worst_of
from donegate.runners.commands import calls_of, with_arguments

_EVENT = r"(PASSED|SKIPPED|FAILED|STARTED|STANDARD_OUT|STANDARD_ERROR)"
_EVENT_AT_THE_END = re.compile(rf" {_EVENT}$")
_EVENT_WITH_TEXT_AFTER = re.compile(rf" {_EVENT}")
_EVENT_ALONE = re.compile(rf" ?{_EVENT}")

# Left to itself, Gradle names only failures, and runs no tests whose result it remembers.
_INIT_SCRIPT = """\
gradle_init=$(mktemp) && trap 'rm -f "$gradle_init"' EXIT
echo 'import org.gradle.util.GradleVersion
def each = GradleVersion.current() < GradleVersion.version("4.9") ? "all" : "configureEach"
allprojects { tasks.withType(Test)."$each" {
    outputs.upToDateWhen { false }
    testLogging.events "passed", "skipped", "failed"
} }' >"$gradle_init"
"""


class Gradle(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        return worst_of((test, Status[event]) for test, event in _events(output) if event in Status.__members__)

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        if not (calls := calls_of("gradlew?", command)):
            return Plan(command)
        return Plan(_INIT_SCRIPT + with_arguments(command, [(call, '-I "$gradle_init"') for call in calls]))


def _events(output: str) -> Iterator[tuple[str, str]]:
    """The JVM's warnings can land in the middle of a line. What tests print is indented, and left aside."""
    waiting = ""
    for line in map(str.rstrip, output.split("\n")):
        if waiting and (event := _EVENT_ALONE.fullmatch(line)):
            yield waiting, event[1]
            waiting = ""
        elif " > " in line and line[0] not in " \t>":
            if event := _EVENT_AT_THE_END.search(line) or _EVENT_WITH_TEXT_AFTER.search(line):
                yield line[: event.start()].rstrip(), event[1]
            waiting = "" if event else line.partition("WARNING: ")[0].rstrip()


RUNNER = Gradle()
