"""Gradle's test events: `Class > method PASSED`."""

import re
from collections.abc import Iterator, Sequence

from donegate.runners.base import Plan, ReportFile, Runner, Status, worst_of
from donegate.runners.closings import Closing, at_line_start, end_of_build, tally
from donegate.runners.commands import calls_of, with_arguments
from donegate.runners.junit import case_of
from donegate.runners.roll_call import Case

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
    name = "gradle"
    commands = ("gradle", "gradlew")
    takes_goals = True
    report_files = ("**/test-results/*/TEST-*.xml",)
    report_files_need = ("build.gradle*", "settings.gradle*")
    report_files_are_cached = True
    closings = (
        Closing(r"\d+ tests? completed, \d+ failed.*", tally("test", "failed", idle="skipped")),
        end_of_build(r"BUILD (?:SUCCESSFUL|FAILED) in .*"),
    )
    closes_in_parts = True

    def reports_that_count(self, files: Sequence[ReportFile], log: str) -> list[ReportFile]:
        """Where Gradle calls a task up to date, it has checked that the task's reports belong to these sources."""
        tasks = at_line_start(r"> Task (?:\S*:)?([^\s:]*):([^\s:]++) UP-TO-DATE$").findall(log)
        unchanged, top = set(tasks), min((len(file.path.split("/")) for file in files), default=0)

        def is_up_to_date(path: str) -> bool:
            *_, project, _, _, task, _ = parts = ["", "", *path.split("/")]  # PROJECT/build/test-results/TASK/FILE
            return (project, task) in unchanged or (("", task) in unchanged and len(parts) - 2 == top)

        return [file for file in files if file.fresh or is_up_to_date(file.path)]

    def stops_in_silence(self, command: str, log: str) -> bool:
        one_of_several = at_line_start(r"> Task :[^\s:]++:\S++ FAILED$").search(log) is not None
        return "--fail-fast" in command or (one_of_several and "--continue" not in command)

    def cases(self, log: str) -> Iterator[Case]:
        for test, status in _results(log):
            owner, method = test.partition(" > ")[0], test.rpartition(" > ")[2]
            yield case_of(owner, method, status, printed=test if status is Status.FAILED else "")
        for file in dict.fromkeys(at_line_start(r" *+(\S+\.java):\d++: error: ").findall(log)):
            yield Case(file, Status.FAILED, file)

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))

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


def _results(output: str) -> Iterator[tuple[str, Status]]:
    return ((test, Status[event]) for test, event in _events(output) if event in Status.__members__)


RUNNER = Gradle()
