"""Failures that were in a checkout before the agent: their record, and when it may excuse a check."""

from itertools import dropwhile
from typing import Literal

from pydantic import Field

from donegate.files import Table, parse_json, validate
from donegate.judge.check import Check
from donegate.judge.running import CheckRun, numbered
from donegate.runners.summaries import plain, read_closings

_STOPS_EARLY = frozenset(("-f", "--failfast", "-failfast", "--fail-fast", "--bail", "--stop-on-failure"))


class KnownFailures(Table):
    format: Literal[1] = 1
    failing: dict[str, list[str]] = Field(default_factory=dict)
    """The tests' names, under each check's command."""

    @staticmethod
    def parse(text: str, source: str) -> "KnownFailures":
        return validate(KnownFailures, parse_json(text, source), source)

    @staticmethod
    def key(check: Check) -> str:
        return check.run if check.cwd == "." else f"{check.cwd}: {check.run}"

    def new_in(self, run: CheckRun) -> list[str]:
        """A record may hold a test's full name, or the shorter one that its runner prints."""
        known = set(self.failing.get(self.key(run.check), ()))
        cases, complaints = (run.heard.failed, run.heard.complaints) if run.heard else ([], ())
        printed = numbered([*(case.printed or case.name for case in cases), *complaints])
        return [name for name, short in zip(run.failing, printed, strict=True) if known.isdisjoint((name, short))]


def names_every_failure(run: CheckRun) -> bool:
    """Only then can known failures excuse it, since they would hide new ones otherwise."""
    exit_code = run.done.exit_code
    if exit_code is None or exit_code >= 124 or not (run.failing and run.heard and run.heard.finished):
        return False
    if not _STOPS_EARLY.isdisjoint(word for step in run.reach.steps if step.checks for word in step.action.words):
        return False  # not every runner says that it did
    # In `a && b`, a known failure of a keeps b from running at all.
    actions = (step.action for step in run.reach.steps if step.is_leaf and (step.action.checks or step.action.opaque))
    steps = sum(len(action.checks) or 1 for action in dropwhile(lambda action: not action.checks, actions))
    return steps <= max(1, len(read_closings(plain(run.done.output))))
