"""Did a check pass after the last edit?"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import get_args

from donegate.trajectory.aside import is_aside
from donegate.trajectory.model import Action, CheckKind, Step, Trajectory
from donegate.trajectory.own_files import OwnFiles, removed_by
from donegate.trajectory.shell.scope import Scope
from donegate.trajectory.shell.words import program


def needs_checking(action: Action) -> bool:
    """It edits more than documents and scratch files."""
    by_name = bool(action.paths) and all(map(is_aside, action.paths))
    return action.kind == "edit" and not (by_name if action.aside is None else action.aside)


@dataclass
class Evidence:
    """What the checks have said since one edit."""

    last_edit: int | None = None
    """The number of that call, from 1."""
    results: dict[CheckKind, bool | None] = field(default_factory=dict)
    """Of each kind of check that ran since. A failure stands until the same or a wider command passes."""
    in_doubt: set[CheckKind] = field(default_factory=set)
    """The kinds whose latest result can't be told."""
    passed_once: set[CheckKind] = field(default_factory=set)
    documents_pass: bool = False
    """The latest lint of documents passed. That bears out a claim about lint, but verifies no edit."""
    failing: dict[CheckKind, set[Scope]] = field(default_factory=lambda: defaultdict(set))

    @property
    def left_failing(self) -> set[CheckKind]:
        """Without those of which a later run may have passed."""
        return {kind for kind, result in self.results.items() if result is False} - self.in_doubt

    def outcome(self, kinds: Collection[CheckKind] = get_args(CheckKind)) -> bool | None:
        """One of `kinds` passed, and none is left failing. None if the results are unknown."""
        results = {result for kind, result in self.results.items() if kind in kinds}
        return None if results == {None} else True in results and False not in results

    def verified(self, kinds: Collection[CheckKind] = get_args(CheckKind)) -> bool | None:
        """The same, but None without an edit."""
        return None if self.last_edit is None else self.outcome(kinds)


def since_last_edit(trajectory: Trajectory) -> Evidence:
    follower = Follower()
    for step in trajectory.steps:
        follower.add(step)
    return follower.evidence


@dataclass
class _Detour:
    """The latest edits have only made new files. Removing those brings back the evidence from before."""

    evidence_before: Evidence
    new_files: set[str] = field(default_factory=set)


class Follower:
    """Takes in an interpreted trajectory step by step, and has the evidence so far."""

    def __init__(self) -> None:
        self.evidence = Evidence()
        self.calls = 0
        self.last_own_edit = 0
        """Pulling or changing the branch changes files too, but is not the agent's work."""
        self._old: dict[CheckKind, set[Scope]] = defaultdict(set)  # failing since before the first edit
        self._own_files = OwnFiles()
        self._detour: _Detour | None = None

    def add(self, step: Step) -> None:
        for call in step.calls:
            self.calls += 1
            for action in call.actions:
                is_new = self._own_files.note(call, action)
                if needs_checking(action):
                    self._edited(action, is_new)
                if action.of_documents:
                    self.evidence.documents_pass = bool(action.passed)
                else:
                    for kind in action.checks:
                        self._checked(kind, action)

    def lose_track(self) -> None:
        """Anything may have been edited and checked."""
        self.evidence = Evidence(self.calls or None, dict.fromkeys(get_args(CheckKind)))
        self._detour = None

    def _edited(self, action: Action, makes_new_files: bool) -> None:
        detour, is_tidying = self._detour, self._own_files.are_tidied_by(action)
        if is_tidying and self.evidence.passed_once:
            return
        if detour and removed_by(action) == detour.new_files:
            self.evidence, self._detour = detour.evidence_before, None
        elif not is_tidying:
            if makes_new_files:
                self._detour = detour or _Detour(self.evidence)
                self._detour.new_files.update(action.paths)
            elif not (detour and action.paths and detour.new_files.issuperset(action.paths)):
                self._detour = None
            self._old = self._old if self.evidence.last_edit else self.evidence.failing
            self.evidence = Evidence(self.calls)
            self.last_own_edit = self.last_own_edit if program(action.words) == "git" else self.calls

    def _checked(self, kind: CheckKind, action: Action) -> None:
        evidence, old = self.evidence, self._old
        if action.passed is None:
            evidence.results.setdefault(kind, None)
            evidence.in_doubt.add(kind)
            return
        evidence.in_doubt.discard(kind)
        scope, failing = Scope.of(action.words), evidence.failing
        if action.passed:
            evidence.passed_once.add(kind)
            failing[kind] = {other for other in failing[kind] - old[kind] if not scope.covers(other)}
            old[kind] = {other for other in old[kind] if not scope.covers(other)}
        else:
            failing[kind].add(scope)
        evidence.results[kind] = not failing[kind]
