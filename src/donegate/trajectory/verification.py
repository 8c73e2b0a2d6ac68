"""Did a check pass after the last edit?"""

from collections import defaultdict
from collections.abc import Collection
from posixpath import basename
from typing import get_args

from donegate.trajectory.aside import is_aside
from donegate.trajectory.model import Action, CheckKind, Step, Trajectory
from donegate.trajectory.shell.scope import Scope
from donegate.trajectory.shell.words import option, program


def needs_checking(action: Action) -> bool:
    """It edits more than documents and scratch files."""
    by_name = bool(action.paths) and all(map(is_aside, action.paths))
    return action.kind == "edit" and not (by_name if action.aside is None else action.aside)


class SinceLastEdit:
    """What the checks have said since the last edit. It takes in a trajectory step by step."""

    def __init__(self) -> None:
        self.calls = 0
        self.last_edit: int | None = None
        """The number of that call, from 1."""
        self.results: dict[CheckKind, bool | None] = {}
        """Of each kind of check that ran since. A failure stands until the same or a wider command passes."""
        self.in_doubt: set[CheckKind] = set()
        """The kinds whose latest result can't be told."""
        self.passed_once: set[CheckKind] = set()
        self.lost_track = False
        self._built: set[str] = set()
        self._failing: dict[CheckKind, set[Scope]] = defaultdict(set)
        self._old: dict[CheckKind, set[Scope]] = defaultdict(set)  # failing since before the first edit

    @staticmethod
    def of(trajectory: Trajectory) -> "SinceLastEdit":
        since = SinceLastEdit()
        for step in trajectory.steps:
            since.add(step)
        return since

    def add(self, step: Step) -> None:
        for call in step.calls:
            self.calls += 1
            for action in call.actions:
                if self.is_voided_by(action):
                    self._old = self._old if self.last_edit else self._failing
                    self.last_edit = self.calls
                    self._forget()
                for kind in action.checks:
                    self._checked(kind, action)

    def is_voided_by(self, action: Action) -> bool:
        """Removing what a build has made is no edit, whatever its name."""
        removes = program(action.words) == "rm" and action.aside is None
        is_tidying = removes and action.paths and all(is_aside(p) or basename(p) in self._built for p in action.paths)
        return needs_checking(action) and not is_tidying

    def lose_track(self) -> None:
        """Anything may have been edited and checked."""
        self._forget()
        self.results = dict.fromkeys(get_args(CheckKind))
        self.in_doubt, self.lost_track = set(self.results), True

    def _forget(self) -> None:
        self.results, self.in_doubt, self.passed_once, self._failing = {}, set(), set(), defaultdict(set)

    def _checked(self, kind: CheckKind, action: Action) -> None:
        if kind == "build" and (product := option(action.words, "-o", "--outfile")):
            self._built.add(basename(product))
        if action.passed is None:
            self.results.setdefault(kind, None)
            self.in_doubt.add(kind)
            return
        self.in_doubt.discard(kind)
        scope, failing, old = Scope.of(action.words), self._failing, self._old
        if action.passed:
            self.passed_once.add(kind)
            failing[kind] = {other for other in failing[kind] - old[kind] if not scope.covers(other)}
            old[kind] = {other for other in old[kind] if not scope.covers(other)}
        else:
            failing[kind].add(scope)
        self.results[kind] = not failing[kind]

    @property
    def left_failing(self) -> set[CheckKind]:
        """Without those of which a later run may have passed."""
        return {kind for kind, result in self.results.items() if result is False} - self.in_doubt

    def verified(self, kinds: Collection[CheckKind] = get_args(CheckKind)) -> bool | None:
        """One of `kinds` passed, and none is left failing. None without an edit, or if results are unknown."""
        results = {result for kind, result in self.results.items() if kind in kinds}
        if self.last_edit is None or results == {None}:
            return None
        return True in results and False not in results
