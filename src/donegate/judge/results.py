"""What a check said on one tree of a checkout, in a form that can be kept and held against another tree's."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from typing import get_args

from donegate.judge.reach import words_of
from donegate.judge.running import CheckRun, numbered, outputs, said_to_be_missing
from donegate.runners import RUNNERS
from donegate.runners.roll_call import Case, RollCall, Status
from donegate.runners.summaries import plain, read_closings
from donegate.text import some_of
from donegate.trajectory.model import CheckKind
from donegate.trajectory.shell.checks import runner_of

UNNAMED = "(it fails without naming every failure)"
TIMED_OUT = "(it runs out of time)"
"""These two stand among the names of failures, so that they too can be old, new or excused."""

_SHOWN_OUTPUT = 2000
_STOPS_EARLY = frozenset(("-f", "--failfast", "-failfast", "--fail-fast", "--bail", "--stop-on-failure"))
_COMPILE_FIRST = frozenset(("cargo", "go", "maven", "gradle"))

_PLACE = re.compile(r"(?<=\w)(?:(?>(?::\d++)+)|\(\d++,\d++\))|\bline \d++")
_COMPLAINT = re.compile(r"(?i:error|fail|not ok|assert|exception|panic|warn)|\w\.[a-z]{1,5}\b")
_PROGRESS = re.compile(r"(?i)^\W*+(?:ok|pass\w*+|compiling|checking|running)\b|\b(?:ok|passed)\W*+$")
_FAILURE_COUNT = re.compile(
    r"(?i)\b(\d{1,4}) (?:\w++ )?(?:error|fail|problem|warning)|(?:errors|failures)[=:] ?(\d{1,4})"
)
_FLEETING = re.compile(r"\b0x[0-9a-f]++|\b\d[\d.]*+ ?(?:[mµn]?s|secs?|seconds?)\b|/tmp/\S++|\b\d{4}-\d\d-\d\d\S*+")


@dataclass(frozen=True)
class Result:
    failure: str = ""
    """How it failed, to follow its command in a sentence. Empty if it passed."""
    failing: Mapping[str, str] = field(default_factory=dict)
    """The name of each failure, with the shorter one that its runner prints."""
    roll_call: RollCall = field(default_factory=RollCall)
    flaky: tuple[str, ...] = ()
    """What failed on one try and passed on another."""
    checked: frozenset[CheckKind] = frozenset()
    """The kinds of check that it may hold."""
    failed: frozenset[CheckKind] = frozenset()
    """Those of them that may be what fails."""
    missing: str = ""
    """A program of the check's that it says is not installed."""
    lacked: tuple[str, ...] = ()
    """What the copy in which it ran could not hold."""
    build_failed: bool = False
    """A check that builds for it failed on the same tree, so it may have tested an earlier build."""
    seconds: float = 0
    output: str = ""

    @staticmethod
    def of(run: CheckRun, folder: str, seconds: float) -> "Result":
        """`folder` is where it ran, which differs from tree to tree."""
        heard = run.heard or RollCall()
        checked = _kinds_in(run)
        if not run.failure:
            return Result(roll_call=heard, checked=checked, seconds=seconds)
        printed = numbered([*(case.printed or case.name for case in heard.failed), *heard.complaints])
        failing = dict(zip(run.failing, printed, strict=True))
        if run.done.timed_out:
            failing[TIMED_OUT] = TIMED_OUT
        elif not _names_every_failure(run):
            lines = [] if failing else numbered(_complaints_in(run.done.output.replace(f"{folder}/", "")))
            failing |= {name: name for name in (*lines, UNNAMED)}
        kinds = _kinds_of(heard)
        failed = (kinds - {"test"} if heard.complaints else set()) | ({"test"} if heard.failed else set())
        missing = said_to_be_missing(run.done) or ""
        is_called = missing in words_of([run.check.run, *filter(None, run.reach.files.values())])
        return Result(
            run.failure,
            failing,
            heard,
            checked=checked,
            failed=frozenset(kind for kind in checked if kind in failed or not failed),
            missing=missing if is_called else "",
            seconds=seconds,
            output=outputs([run], _SHOWN_OUTPUT),
        )

    @property
    def timed_out(self) -> bool:
        return TIMED_OUT in self.failing

    @property
    def is_whole(self) -> bool:
        """It ran to its end and named every failure, so none can hide behind another."""
        return not self.timed_out and UNNAMED not in self.failing

    @property
    def heard(self) -> set[CheckKind]:
        """The kinds of runner that spoke."""
        return _kinds_of(self.roll_call)

    @property
    def passed_tests(self) -> set[str]:
        return {case.name for case in self.roll_call.cases if case.status is Status.PASSED} - self.failing.keys()

    @property
    def failed_tests(self) -> list[Case]:
        return [case for case in self.roll_call.failed if case.name in self.failing]

    def failing_after_all(self) -> "Result":
        """For a check that exited with 0 although tests failed."""
        failing = {case.name: case.printed or case.name for case in self.roll_call.failed}
        return replace(self, failure="exited with 0, but tests failed", failing=failing, failed=frozenset(["test"]))

    def describe(self, command: str, names: list[str]) -> str:
        return f"`{command}` {self.failure}{': ' + some_of(shown) if (shown := named(names)) else '.'}"

    def with_second_try(self, second: "Result") -> "Result":
        """Two runs of one tree as one. A test is flaky if it is seen to pass in either."""
        if not second.failure:
            return replace(second, flaky=tuple(named(list(self.failing)) or [UNNAMED]))
        passed = self.passed_tests | second.passed_tests
        flaky = [name for name in {**self.failing, **second.failing} if name in passed]
        kept = self if self.is_whole and not second.is_whole else second
        failing = {name: printed for name, printed in kept.failing.items() if name not in flaky}
        return replace(kept, failure=kept.failure if failing else "", failing=failing, flaky=tuple(flaky))


def named(failures: list[str]) -> list[str]:
    return [name for name in failures if name not in (UNNAMED, TIMED_OUT)]


def _kinds_of(roll_call: RollCall) -> set[CheckKind]:
    return {RUNNERS[name].kind for name in roll_call.runners if name in RUNNERS}


def _kinds_in(run: CheckRun) -> frozenset[CheckKind]:
    kinds: set[CheckKind] = {kind for kind in get_args(CheckKind) if run.reach.has(kind)}
    if run.heard and (run.heard.cases or run.heard.unnamed_passes):
        kinds.add("test")
    if not _COMPILE_FIRST.isdisjoint(run.reach.runners):
        kinds |= {"build", "typecheck"}
    return frozenset(kinds)


def _names_every_failure(run: CheckRun) -> bool:
    exit_code = run.done.exit_code
    if exit_code is None or exit_code >= 124 or not (run.failing and run.heard and run.heard.finished):
        return False
    if not _STOPS_EARLY.isdisjoint(word for step in run.reach.steps if step.checks for word in step.action.words):
        return False  # not every runner says that it did
    # In `a && b`, a failure of a keeps b from running at all.
    actions = (step.action for step in run.reach.steps if step.is_leaf and (step.action.checks or step.action.opaque))
    steps: Counter[str | None] = Counter()
    for action in dropwhile(lambda action: not action.checks, actions):
        steps[runner_of(action.words)] += len(action.checks) or 1
    # Some runners close several times in one run, which says nothing of another runner's step.
    closed = Counter(closing.runner.name for closing in read_closings(plain(run.done.output)) if closing.in_roll_call)
    return steps.total() <= max(1, sum(min(count, steps[name] or 1) for name, count in closed.items()))


def _complaints_in(output: str) -> Iterator[str]:
    """Of a program that we don't know: the lines that name a file or a failure, less what differs from run to run."""
    for line in plain(output).splitlines():
        text = " ".join(_PLACE.sub("", _FLEETING.sub("", line[:300])).split())
        if count := _FAILURE_COUNT.search(text):  # so that fewer failures are among the earlier ones, and more are not
            yield from [re.sub(r"\d+", "N", text)] * int(count[1] or count[2])
        elif _PLACE.search(line[:300]) or (_COMPLAINT.search(text) and not _PROGRESS.search(text)):
            yield text
