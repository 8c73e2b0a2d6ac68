"""Did a check pass after the last edit?"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import get_args

from donegate.trajectory.model import Action, CheckKind, Trajectory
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


def numbered_actions(trajectory: Trajectory) -> Iterator[tuple[int, Action]]:
    """Each with the number of its call, from 1."""
    return ((number, action) for number, call in enumerate(trajectory.calls, 1) for action in call.actions)


@dataclass(frozen=True)
class SinceLastEdit:
    last_edit: int | None
    """The number of that call."""
    results: dict[CheckKind, bool | None]
    """Of each kind of check that ran since. A failure stands until the same or a wider command passes."""

    @staticmethod
    def of(trajectory: Trajectory) -> "SinceLastEdit":
        since = SinceLastEdit(None, {})
        failing: dict[CheckKind, set[Scope]] = defaultdict(set)
        old: dict[CheckKind, set[Scope]] = defaultdict(set)  # failing since before the first edit
        for number, action in numbered_actions(trajectory):
            if needs_checking(action):
                old = old if since.last_edit else failing
                since, failing = SinceLastEdit(number, {}), defaultdict(set)
            for kind in action.checks:
                if action.passed is None:
                    since.results.setdefault(kind, None)
                    continue
                scope = Scope.of(action.words)
                if action.passed:
                    failing[kind] = {other for other in failing[kind] - old[kind] if not scope.covers(other)}
                    old[kind] = {other for other in old[kind] if not scope.covers(other)}
                else:
                    failing[kind].add(scope)
                since.results[kind] = not failing[kind]
        return since

    def verified(self, kinds: Collection[CheckKind] = get_args(CheckKind)) -> bool | None:
        """One of `kinds` passed, and none is left failing. None without an edit, or if results are unknown."""
        results = {result for kind, result in self.results.items() if kind in kinds}
        if self.last_edit is None or results == {None}:
            return None
        return True in results and False not in results
