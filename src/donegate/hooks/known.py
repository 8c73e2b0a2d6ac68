"""Failures that were there before the agent: their record, and when it may excuse a check."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import Literal

from pydantic import Field

from donegate.files import Table, parse_json, validate
from donegate.runners.summaries import plain, read_closings, read_summary
from donegate.tasks.check import Check, Failure
from donegate.trajectory.model import Action
from donegate.trajectory.project import Project
from donegate.trajectory.shell.walk import Walk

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


def all_failing(failure: Failure, words: Collection[str], folder: Path, project: Project) -> tuple[str, ...]:
    """Its failing tests, if the check ran to its end and named them all. `words` are those of its commands."""
    done, summary = failure.done, read_summary(failure.done.output)
    if done.exit_code is None or done.exit_code >= 124 or not summary.finished:
        return ()
    if not _STOPS_EARLY.isdisjoint(words):  # not every runner says that it did
        return ()
    # In `a && b`, a known failure of a keeps b from running at all.
    steps = dropwhile(lambda step: not step.checks, _steps(failure.check.command, folder, project))
    if sum(len(step.checks) or 1 for step in steps) > max(1, len(read_closings(plain(done.output)))):
        return ()
    return tuple(summary.failing) if summary.failures == len(summary.failing) else ()


def _steps(command: str, folder: Path, project: Project, depth: int = 0) -> Iterator[Action]:
    """The checks and scripts that a command runs, through package scripts, make rules and shell scripts."""
    for run in Walk(command, ".", None, project.files).runs:
        texts = (_shell_script(folder / word) for word in run.action.words[:2] if depth < 3)
        if script := next(filter(None, texts), None):
            yield from _steps(script, folder, project, depth + 1)
        elif not run.parts and (run.action.checks or run.action.opaque):
            yield run.action


def _shell_script(path: Path) -> str | None:
    with suppress(OSError, ValueError), path.open("rb") as file:
        text = file.read(100_000).decode()
        return text if path.suffix == ".sh" or re.match(r"#!.*\b(ba|z)?sh\b", text) else None
    return None
