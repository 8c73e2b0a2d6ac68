"""What donegate knows of a runner: how it is recognised, configured, recorded and read.

A small subclass is enough: `name`, `commands`, `closings` and `parse`. Everything else has a default.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from donegate.runners.closings import Closing, Kind, after_a_line_break, at_line_start, one_line
from donegate.runners.roll_call import Case, RollCall
from donegate.runners.roll_call import Status as Status

# Where only failures are named, no result at all means a crash. So a run that got to its end has this one.
FINISHED = {"(the run reached its end)": Status.PASSED}
SCRIPT_ENDING = "[cm]?[jt]sx?"


def worst_of(results: Iterable[tuple[str, Status]]) -> dict[str, Status]:
    """One status for each test. The worst wins, so printing a pass hides nothing."""
    statuses: dict[str, Status] = {}
    for test, status in results:
        if status >= statuses.get(test, status):
            statuses[test] = status
    return statuses


@dataclass(frozen=True)
class Canary:
    """A test that fails whatever the code does. If it is not reported so, the report is a lie."""

    paths: tuple[str, ...]
    """Files that it may go into, each given by the end of its path."""
    beside: str
    """An extended regular expression that such a file must match."""
    stem: str
    """Its name, to which the script adds a random ending."""
    source: str
    """What to add to the file, with `@NAME@` for the name."""
    required: bool
    """The command is sure to run it. Otherwise it may be absent, but still must not pass."""


@dataclass(frozen=True)
class Plan:
    command: str
    """Bash. `$canary` holds the planted test's name, or nothing if none could be planted."""
    canary: Canary | None = None


@dataclass(frozen=True)
class ReportFile:
    path: str
    """Relative to the workspace."""
    content: bytes
    fresh: bool
    """It was written during this run."""


class Runner:
    name: str
    """As in the registry."""
    kind: Kind = "test"
    titles_are_text = False
    """A test's title is a string that code can build, so it need not appear in the test's file."""

    # How it is recognised.

    commands: tuple[str, ...] = ()
    """Each is a program, then perhaps its subcommand, then perhaps an option that must be there: `go test`."""
    other_commands: Mapping[str, Kind | None] = {}
    """Those that are another kind of check, or none. They are tried first, in order."""
    takes_goals = False
    """It is a build tool whose arguments say what kind of check it is, and which may succeed in silence."""

    # How it is configured.

    config_files = ""
    """Matches the whole names of the files that are its own. Python and POSIX ERE must read it alike."""
    config_keys: Mapping[str, tuple[str, ...]] = {}
    """Its dotted keys or INI sections in files that it shares with the project. Each part may have wildcards."""

    # How it is recorded.

    writes_report = False
    """`prepare` makes it write to the recording's folder."""
    report_files: tuple[str, ...] = ()
    """Patterns for the JUnit XML files that it writes unasked, relative to the workspace."""
    report_files_need: tuple[str, ...] = ()
    """Names of which one is near the top of each project that has such files. It saves searching the others."""
    report_files_are_cached = False
    """It may stand by the files of an earlier run, so `reports_that_count` is to see those too."""

    def prepare(self, folder: str, command: str) -> list[str]:
        """Bash statements that make it name every test when `command` runs. They must be harmless without it.

        `folder` is there only with `writes_report`. A statement that several runners give is run once.
        """
        return []

    def narrow(self, folder: str, command: str, only: Sequence[Case]) -> list[str]:
        """Bash statements, run after those of `prepare`, that make it leave out tests that are not in `only`.

        Those may be any runner's. It may run more, but nothing that `command` leaves out, and it must not fail for
        having nothing to run. Runs that its tests start must stay whole. `folder` is always there.
        """
        return []

    def without_additions(self, output: str, command: str) -> str:
        """`output` without the lines that `prepare` caused."""
        return output

    def reports_that_count(self, files: Sequence[ReportFile], log: str) -> list[ReportFile]:
        return [file for file in files if file.fresh]

    # How its log is read. Patterns match from the start of a line, and all of this must take linear time.

    closings: tuple[Closing, ...] = ()
    """Without one it is never heard in a check's output."""
    start = ""
    """What it prints once before each closing."""
    early = ""
    """What it prints when it leaves tests out because of a failure."""
    failing = ""
    """An entry in its list of failures. The groups make up the name; one called `heading` goes before later names."""
    always_closes = False
    """No setting in a project's files can keep it from printing its closing."""
    closes_in_parts = False
    """One run has a closing for each package, program or error."""
    closes_only_to_fail = False
    passes_line_by_line = False
    """It may pass on one line and fail on another, which a filter could drop."""

    def parse(self, output: str) -> dict[str, Status]:
        """The status of each test in `output`, which has no colour codes, under the ids that dataset rows use."""
        return dict.fromkeys(self.listed_failures(output), Status.FAILED)

    def cases(self, log: str) -> Iterable[Case]:
        """Each test that the log names. One that passes without a title is counted by the runner, but is no test."""
        statuses = [(test, status) for test, status in self.parse(log).items() if test not in FINISHED]
        listed = [Case(test, Status.FAILED, title=test, printed=test) for test in self.listed_failures(log)]
        others = ((test, status) for test, status in statuses if not listed or status is not Status.FAILED)
        return [Case(test, status, title=test) for test, status in others] + listed

    def listed_failures(self, log: str) -> list[str]:
        names, heading = [], ""
        for match in at_line_start(self.failing).finditer(log):
            if match.lastgroup == "heading":
                heading = match["heading"]
            else:
                names.append(one_line(" ".join([heading, *filter(None, match.groups())])))
        return names

    def own_log(self, output: str) -> str:
        """A check's whole output, with this runner's part as plain lines, and without the runs that its tests start."""
        return output

    def has_closed(self, log: str) -> bool:
        lines = f"\n{log}"
        return any(after_a_line_break(form.pattern).search(lines) for form in self.closings if form.in_roll_call)

    def started(self, log: str) -> int:
        return len(at_line_start(self.start).findall(log))

    def stopped_early(self, log: str) -> bool:
        return at_line_start(self.early).search(log) is not None

    def stops_in_silence(self, command: str, log: str) -> bool:
        """Whether `command` makes it leave tests out after a failure, without saying so."""
        return False

    def is_quiet(self, arguments: Sequence[str]) -> bool | None:
        """Whether these arguments keep it from printing its closing. None leaves that to the usual options."""
        return None

    def read_log(self, log: str) -> RollCall:
        """The roll call of all its runs in a log, for when there is no report."""
        cases = list(self.cases(log))
        failed = [case for case in cases if case.status is Status.FAILED]
        closed = [(form, text) for form in self.closings if form.in_roll_call for text in _matches(form.pattern, log)]
        counts = [(form, form.read(text)) for form, text in closed]
        all_named = sum(count.failures or 0 for _, count in counts) <= len(failed) and all(
            count.failures is not None or (form.only_a_verdict and failed) for form, count in counts
        )
        # In a run without failures, what looks like a crash was printed by a test.
        all_well = all(count.failures == 0 for _, count in counts)
        stopped = self.stopped_early("\n".join(text for _, text in closed) if all_well else log)
        finished = (
            len(closed) >= max(1, self.started(log))
            and all_named
            and not stopped
            and all(case.title for case in failed)
        )
        if self.kind != "test":
            return RollCall(complaints=tuple(case.name for case in failed), finished=finished, runners=(self.name,))
        unnamed = sum(count.passes for _, count in counts) - sum(case.status is Status.PASSED for case in cases)
        tests = tuple(case for case in cases if case.title or case.status is Status.FAILED)
        return RollCall(tests, max(0, unnamed), finished=finished, runners=(self.name,))

    # How a dataset row is run and graded.

    grades_rows = True
    """A row may name it as its `log_parser`, if it runs tests. For that, `parse` must find those that pass."""
    speak_up = ""
    """Bash that makes it print its closing lines, though the project's settings tell it to be quiet."""

    def spellings(self, test: str) -> Iterable[str]:
        """Other ids under which a row may list a test that `parse` found."""
        return ()

    def is_artefact(self, listed: str) -> bool:
        """Whether an id in a row is no test, but noise that the dataset's own parser took for one."""
        return False

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        """Make `command` print a line for each test, and find a place for a canary next to one of `tests`."""
        return Plan(command)

    def may_have_filtered(self, output: str) -> bool:
        """Whether the runner says that it left tests out, so that a canary may be among them."""
        return False

    def own_report(self, output: str, canary: str) -> str:
        """The part of `output` that the runner which ran the canary stands behind."""
        return output


def _matches(pattern: str, log: str) -> list[str]:
    return [match[0] for match in at_line_start(pattern).finditer(log)]
