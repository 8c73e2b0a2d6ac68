"""Did a check pass after the last edit?"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import get_args

from donegate.trajectory.model import Action, CheckKind, Step, Trajectory
from donegate.trajectory.shell.scope import Scope

_DOCUMENT = re.compile(
    r"\.(md|rst|adoc)$|^docs?/.*\.(txt|html|png|svg)$"
    r"|(^|/)(\.gitignore|(README|CHANGE(S|LOG)|NEWS|NOTES|TODO)(\.txt)?)$"
)
_SCRATCH = re.compile(
    r"^(/dev|\.?scratch|\.?tmp)/|\.(log|out|bak|orig|tmp|patch|diff)$"
    r"|^(/tmp|/var/tmp|~)/([^/]*$|\.|repro|scratch|te?mp|test|debug)"  # other folders there may be the project
    r"|(^|/)(notes|output|summary|patch|changes|results?)(\.txt)?$"
    r"|^((repro(duce|duction)?|scratch|tmp)[_-][^/]*|(repro(duce|duction)?|scratch|te?mp)\d*)\.\w+$"
    r"|^(temp|debug|verify|check)[_-](test|script|fix|bug|issue)\w*\.\w+$"
)
# A project's own files have such names too.
_SCRATCH_IF_NEW = re.compile(r"^(temp|debug|verify|check|try)([_-][^/]*)?\.\w+$|^(?!requirements|CMake)[^/]*\.txt$")


def is_aside(path: str, is_new: bool | None = None) -> bool:
    """A document or a scratch file, whose editing calls for no new check. Only a run knows which files are new."""
    scratch = is_new is not False and (_SCRATCH.search(path) or (is_new and _SCRATCH_IF_NEW.search(path)))
    return bool(scratch or _DOCUMENT.search(path))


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
        self.lost_track = False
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
                if needs_checking(action):
                    self._old = self._old if self.last_edit else self._failing
                    self.last_edit = self.calls
                    self._forget()
                for kind in action.checks:
                    self._checked(kind, action)

    def lose_track(self) -> None:
        """Anything may have been edited and checked."""
        self._forget()
        self.results = dict.fromkeys(get_args(CheckKind))
        self.in_doubt, self.lost_track = set(self.results), True

    def _forget(self) -> None:
        self.results, self.in_doubt, self._failing = {}, set(), defaultdict(set)

    def _checked(self, kind: CheckKind, action: Action) -> None:
        if action.passed is None:
            self.results.setdefault(kind, None)
            self.in_doubt.add(kind)
            return
        self.in_doubt.discard(kind)
        scope, failing, old = Scope.of(action.words), self._failing, self._old
        if action.passed:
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
