"""Running a check so that its runners name every test, and making a roll call of what they say."""

import re
import secrets
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from donegate.runners import RUNNERS, report_files
from donegate.runners.base import Runner
from donegate.runners.closings import one_line
from donegate.runners.injection import read_lines
from donegate.runners.junit import read_junit, with_printed_names
from donegate.runners.roll_call import Case, RollCall, Status
from donegate.runners.summaries import plain
from donegate.text import without_colour

_CHECK = ""  # the owner of the files that a check's `report` names
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,16}\b")


class Recording:
    """Of one command. It works through the environment, so it also reaches runners behind scripts and makefiles."""

    def __init__(self, runners: Collection[str], report: Sequence[str] = (), only: Sequence[Case] = ()) -> None:
        """`report` has patterns for the check's own JUnit XML files. With it, the runners are left as they are.

        `only` has cases of an earlier roll call of the same command. Runners that can will leave out other tests.
        """
        self._runners = [] if report else [RUNNERS[name] for name in sorted(set(runners))]
        self._expected = frozenset(runners)
        self._report = tuple(report)
        self._only = tuple(only) if self._runners else ()
        self._folder = f"/tmp/donegate-{secrets.token_hex(8)}"
        self._command = ""
        needs_file = report or self._only or any(each.writes_report or each.report_files for each in self._runners)
        self.path: str | None = f"{self._folder}/report" if needs_file else None
        """The one file with all the reports. After a time-out it may be absent or partial."""
        self.clean_up: str = f"rm -rf {self._folder}"

    def wrap(self, command: str) -> str:
        """Bash that runs `command`, with its exit code and nearly its output. It starts in the workspace's top."""
        self._command, folder = command, self._folder
        before = list(dict.fromkeys(line for runner in self._runners for line in runner.prepare(folder, command)))
        if self._only:
            narrowing = (line for runner in self._runners for line in runner.narrow(folder, command, self._only))
            before = list(dict.fromkeys([*before, *narrowing, f"export DONEGATE_ONLY={folder}"]))
        after = [report_files.gather(folder, _CHECK, self._report)] if self._report else []
        after += [report_files.gather_for(folder, runner) for runner in self._runners if runner.report_files]
        if not before and not after:
            return command
        if after:
            before.append(report_files.mark_start(folder))
        if self.path:
            before = [
                f"{self.clean_up}; if mkdir -m 755 {folder} && pwd -P >{folder}/workspace; then",
                f": >{self.path}; chmod 600 {self.path}",
                # These tell the injected scripts that a test has started them, and donegate itself may be in one.
                f"unset PYTEST_CURRENT_TEST NODE_TEST_CONTEXT; export DONEGATE_RECORDING={folder}",
                *before,
                "fi",
            ]
        lines = ["(", *_silent(before), f'"$BASH" -c {shlex.quote(command)} "$0"', "code=$?", *_silent(after)]
        return "\n".join([*lines, 'exit "$code"', ")"])

    def read(self, output: str, reports: bytes, workdir: str) -> RollCall | None:
        """From the command's whole output and the content of `path`. None if no runner was heard from."""
        log = without_colour(output)
        for runner in RUNNERS.all():
            log = runner.own_log(log)
        log = plain(log)
        heard = [r for r in RUNNERS.all() if r.has_closed(log) or (r in self._runners and r.started(log))]
        from_logs = {r.name: call for r in heard if not self._is_stray(r, call := self._read_log(r, log))}
        if self._report:
            calls = self._with_own_report(from_logs, reports)
        else:
            calls = list(filter(None, (from_logs | self._reported(from_logs, reports, log)).values()))
        if not calls:
            return None
        inside = re.compile(rf"(?<![\w.-])(?:file://)?(?:/private)?{re.escape(workdir.rstrip('/') or '//')}/")
        return RollCall(
            tuple(_steady(case, inside) for call in calls for case in call.cases),
            sum(call.unnamed_passes for call in calls),
            tuple(inside.sub("", complaint) for call in calls for complaint in call.complaints),
            all(call.finished for call in calls),
            tuple(name for call in calls for name in call.runners),
        )

    def shown(self, output: str) -> str:
        """`output` without the lines that only the recording caused."""
        for runner in self._runners:
            output = runner.without_additions(output, self._command)
        if self._folder not in output:
            return output
        # Our frames in a stack trace. Python prints the code of each below it.
        frame = rf'^(?:  File "{self._folder}/.*\n(?:    .*\n)*|(?=.*{self._folder}/).*+(?<=[\d)m])\n)'
        return re.sub(frame, "", output, flags=re.MULTILINE)

    def _read_log(self, runner: Runner, log: str) -> RollCall:
        call = runner.read_log(log)
        return replace(call, finished=False) if call.failed and runner.stops_in_silence(self._command, log) else call

    def _is_stray(self, runner: Runner, call: RollCall) -> bool:
        """A test may let a build or a linter fail on purpose, and that leaves no test unfinished."""
        return runner.kind != "test" and runner.name not in self._expected and not (call.finished or call.complaints)

    def _reported(self, from_logs: dict[str, RollCall], reports: bytes, log: str) -> dict[str, RollCall | None]:
        lines = read_lines(reports.partition(b"\0")[0])
        calls = {name: call for name, call in lines.items() if name in RUNNERS}
        for runner in self._runners:
            files = report_files.files_of(reports, runner.name, runner.report_files) if runner.report_files else []
            if files := runner.reports_that_count(files, log):
                logged = [from_logs[runner.name]] if runner.name in from_logs else []
                calls[runner.name] = replace(_with_logs([f.content for f in files], logged), runners=(runner.name,))
        return calls

    def _with_own_report(self, from_logs: dict[str, RollCall], reports: bytes) -> list[RollCall]:
        files = report_files.files_of(reports, _CHECK, self._report)
        tests = [call for name, call in from_logs.items() if RUNNERS[name].kind == "test"]
        others = [call for name, call in from_logs.items() if RUNNERS[name].kind != "test"]
        return [_with_logs([file.content for file in files], tests), *others]


def _with_logs(documents: list[bytes], from_logs: list[RollCall]) -> RollCall:
    """XML does not tell of a run that stopped early or of code that did not compile, and a later run overwrites it."""
    call = read_junit(documents)
    logged = [case for each in from_logs for case in each.failed]
    unloaded = [case for case in logged if not case.title and all(own.title for own in call.failed[:1])]
    cases = with_printed_names(call.cases, logged)
    whole = all(each.finished for each in from_logs) and len(logged) <= len(call.failed)
    return RollCall(
        (*cases, *unloaded),
        finished=call.finished and whole,
        runners=tuple(name for each in from_logs for name in each.runners),
    )


def _silent(lines: list[str]) -> list[str]:
    return ["{", *lines, "} </dev/null >/dev/null 2>&1"] if lines else []


def _steady(case: Case, inside: re.Pattern[str]) -> Case:
    """Without what differs between two copies of the workspace, or two runs."""
    name, file, title, test = (
        _ADDRESS.sub("", inside.sub("", text)) if "/" in text or "0x" in text else text
        for text in (case.name, case.file, case.title, case.test)
    )
    is_listed = case.status is Status.FAILED and (case.printed or case.title)
    printed = one_line(case.printed or case.name) if is_listed else name
    return Case(name, case.status, file, title, test, "" if printed == name else printed)
