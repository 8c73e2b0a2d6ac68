"""Whether each check in a command passed: by the exit code where that proves it, else by the runner's summary."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import islice

from donegate.runners import RUNNERS, Runner
from donegate.runners.summaries import Closed, Summary, together
from donegate.text import counted
from donegate.trajectory.shell.checks import runner_of
from donegate.trajectory.shell.echoes import points_reached
from donegate.trajectory.shell.launchers import ends_told
from donegate.trajectory.shell.output import Output
from donegate.trajectory.shell.runs import Invocation
from donegate.trajectory.shell.silence import said_nothing
from donegate.trajectory.shell.walk import Walk
from donegate.trajectory.shell.words import has, program

NO_TEST = "it reported no test"
_QUIET = re.compile(
    r"--?(\w+-)?(reporters?|format|formatter|json|silent|quiet|printer|teamcity|no-output|no-summary|bench|fuzz|"
    r"testrunner|outputFile|out|logfile)(=.*)?|-q{2,}|-R.*|(-run=)?\^\$"
)
# A project's settings can choose a reporter too, which the command does not show.
_ANOTHER_REPORT = re.compile(
    r"(?<!\d)[1-9]\d* (tests? )?(passed|passing)|<testsuite|##teamcity|(?i:report written)|\"(numTotalTests|stats)\""
    r"|^ *ok \d|^1\.\.[1-9]|Ran [1-9]\d* tests?",
    re.MULTILINE,
)
_PYTEST_PROGRESS = re.compile(r"\[100%\]$|^[sxX]*\.[.sxX]*\r?\n", re.MULTILINE)
_NEVER_STARTED = re.compile(
    r"python[\d.]*: No module named|command not found|sh: (\d+: )?\S+: not found|Failed to spawn: |MISSING DEPENDENCY"
    r"|Missing script: |could not determine executable|No rule to make target '[^']*'\.|file or directory not found"
    r"|(?i:(unrecognized|unknown|unexpected|invalid) (argument|option))|flag provided but not defined"
    r"|(?i:no tests ran|no test(s| files) found)|Ran 0 tests"
    r"|_NO_SCRIPT\b|Script not found |Command \"\S+\" not found|no task \S+ found|does not contain recipe"
    r"|\[no test files\]|\[no tests to run\]"
)
_UNFORMATTED = re.compile(r"^\S+\.go$", re.MULTILINE)
_MOST_PROOFS = 100  # each costs a pass over the script


@dataclass(frozen=True)
class Result:
    run: Invocation
    passed: bool | None
    hidden: str | None = None
    """Why it failed, if the exit code does not show that."""
    certain: bool = True
    """It is sure to have run."""


def results_of(walk: Walk, exit_code: int | None, output: Output, proven: set[int]) -> list[Result]:
    checks = [run for run in walk.runs if run.action.checks and not run.parts]
    if not checks:
        return []
    report = _Report(output, checks)
    echoed = (word for run in walk.runs if program(run.action.words) in ("echo", "printf") for word in run.action.words)
    forged = bool(Output("\n".join(echoed).replace("\\n", "\n")).closings)
    # A check that has summed up was reached, so those that had to pass before it have.
    summed_up = [run for run in checks if report.summary_of(run).passed is not None and walk.understood and not forged]
    before = {point for run in summed_up[:_MOST_PROOFS] for point in walk.flow.unavoidable(run.entry)}
    proven = proven | (before & {run.ends.ok for run in checks})
    has_ended = exit_code is not None and not output.is_cut
    told = {id(run): passed for run, passed in ends_told(checks, output.with_prefixes, has_ended)}

    def result_of(run: Invocation) -> Result:
        summary, has_run = report.summary_of(run), run.entry in proven
        if run.around.background:
            return Result(run, None)
        if run.ends.failed in proven:
            return Result(run, False)
        if run.ends.ok in proven and not has(run.action.words, "--exit-zero"):
            return report.after_success(run)
        if summary.passed is False:
            return Result(run, False, _failure(summary), has_run)
        if summary.tests_run == 0 and not run.around.diverted and not _is_quiet(run):
            return Result(run, False, NO_TEST, has_run)
        if has_run and exit_code == 0 and report.is_missing(run):
            return Result(run, False, NO_TEST)
        if told.get(id(run)) is False or (told.get(id(run)) and has_run and summary.tests_run != 0):
            return Result(run, told[id(run)], certain=has_run)
        if has_run and exit_code == 0 and said_nothing(run, walk.runs, output.text):
            return Result(run, True)
        doubtful = forged or run.around.discarded or report.unfinished or report.is_partial(run)
        return Result(run, None if doubtful else summary.passed, certain=has_run)

    results = list(map(result_of, checks))
    if exit_code in (126, 127) or _NEVER_STARTED.search(output.raw):
        # A runner that never came to check anything says nothing of the work.
        return [replace(r, passed=None) if r.passed is False and report.is_empty(r.run) else r for r in results]
    return results


def proven_points(walk: Walk, exit_code: int | None, output: Output) -> set[int]:
    """The points that the script must have passed, to end as it did and print what it did."""
    end = None if exit_code is None else walk.ends.failed if exit_code else walk.ends.ok
    reached = {end, *islice(points_reached(walk.runs, output.text), _MOST_PROOFS)} if walk.understood else set()
    return {point for one in reached for point in walk.flow.unavoidable(one)}


class _Report:
    """The summaries in an output, shared out among the checks that printed them."""

    def __init__(self, output: Output, checks: list[Invocation]) -> None:
        self._output, text, closings = output, output.text, output.closings
        self._tests = [closing.summary for closing in closings if closing.kind == "test"]
        self._last_builds = {closing.runner: closing.summary for closing in closings if closing.kind == "build"}
        self._no_test_ran = together(self._tests).tests_run == 0
        self._blank = not text.strip()
        self._cut = output.is_cut
        starts = {runner: runner.started(text) for runner in RUNNERS.all()}
        self._started = {runner for runner, count in starts.items() if count}
        closed = Counter(closing.runner for closing in closings if closing.in_roll_call)
        self.unfinished = any(count > closed[runner] for runner, count in starts.items())
        very_quiet = RUNNERS["pytest"] not in self._started and _PYTEST_PROGRESS.search(output.raw)
        self._told_otherwise = bool(very_quiet or _ANOTHER_REPORT.search(text))
        alike: dict[tuple[Runner | None, tuple[str, ...]], list[Invocation]] = defaultdict(list)
        for run in checks:
            alike[_runner(run), tuple(run.action.checks)].append(run)
        self._summaries: dict[int, Summary] = {}
        self._closings: dict[int, list[Closed]] = {}
        for (runner, kinds), runs in alike.items():
            others = {other for other, _ in alike} - {runner}
            own = [closing for closing in closings if _is_from(closing, runner, kinds, others)]
            shares = _share([closing.summary for closing in own], len(runs), runner or (own[0].runner if own else None))
            self._summaries.update(zip(map(id, runs), shares, strict=True))
            self._closings.update(dict.fromkeys(map(id, runs), own))

    def summary_of(self, run: Invocation) -> Summary:
        return self._summaries[id(run)]

    def is_partial(self, run: Invocation) -> bool:
        return self._output.may_lack_a_failure(self._closings[id(run)], run)

    def is_empty(self, run: Invocation) -> bool:
        summary = self.summary_of(run)
        return not (summary.failures or summary.tests_run)

    def after_success(self, run: Invocation) -> Result:
        """Code under test can set the exit code, so a test runner must also say that it passed."""
        runner = _runner(run)
        if runner and runner.takes_goals and self._last_builds.get(runner, Summary()).passed is False:
            return Result(run, False, "its build failed")  # as under `mvn --fail-never`
        if program(run.action.words) == "gofmt" and _UNFORMATTED.search(self._output.text):  # it exits with 0 anyway
            return Result(run, None)
        if "test" not in run.action.checks:
            return Result(run, True)
        # Only the last summary counts against it: tests of a runner print those of their own runs.
        if self._tests and self._tests[-1].passed is False and self.summary_of(run).passed is False:
            return Result(run, False, _failure(self._tests[-1]))
        if run.around.diverted or self._cut:
            return Result(run, True)
        if (self._no_test_ran and not _has_no_need_of_tests(run)) or self.is_missing(run):
            return Result(run, False, NO_TEST)
        silent = self._blank and runner is not None and not runner.takes_goals and not _is_quiet(run)
        return Result(run, None if silent else True)

    def is_missing(self, run: Invocation) -> bool:
        """It should have summed up, and has not."""
        runner = _runner(run)
        if runner is None or "test" not in run.action.checks or run.around.diverted or self._cut or _is_quiet(run):
            return False
        return not self._tests and not self._told_otherwise and (runner.always_closes or runner in self._started)


def _runner(run: Invocation) -> Runner | None:
    """Its runner, if it is known how that one sums up."""
    name = runner_of(run.action.words)
    return RUNNERS[name] if name and RUNNERS[name].closings else None


def _is_from(closing: Closed, runner: Runner | None, kinds: tuple[str, ...], others: set[Runner | None]) -> bool:
    if runner is None:
        return closing.kind in kinds and closing.runner not in others
    # A failed build fails what needed it. One that succeeded speaks for the rest only if it is the tool's last word.
    is_decisive = closing.kind == "build" and (runner.takes_goals or closing.summary.passed is False)
    return closing.runner is runner and (closing.kind in kinds or is_decisive)


def _share(summaries: list[Summary], runs: int, runner: Runner | None) -> list[Summary]:
    if len(summaries) == runs and not (runner and runner.closes_in_parts):
        return summaries
    agreed = len(summaries) >= runs and len({summary.passed for summary in summaries} - {None}) == 1
    total = together(summaries)
    from_any = runner and runner.closes_only_to_fail and not total.passed  # the errors may all be from one run
    return [total if runs == 1 or (agreed and not from_any) else Summary()] * runs


def _failure(summary: Summary) -> str:
    return f"its summary reports {counted(summary.failures, 'failure') if summary.failures else 'a failure'}"


def _is_quiet(run: Invocation) -> bool:
    runner = _runner(run)
    quiet = runner.is_quiet(run.action.words[1:]) if runner else None
    return any(map(_QUIET.fullmatch, run.action.words)) if quiet is None else quiet


def _has_no_need_of_tests(run: Invocation) -> bool:
    return has(run.action.words, "-bench -fuzz --bench --benches") or "build" in run.action.checks
