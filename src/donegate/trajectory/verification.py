"""Did a check pass after the last edit?"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import get_args

from donegate.trajectory.model import Action, CheckKind, Trajectory

_ASIDE = re.compile(
    r"^(/tmp|/var/tmp|/dev|~|docs?|\.?scratch|\.?tmp)/|\.(md|rst|adoc|log|out|bak|orig|tmp|patch|diff)$"
    r"|(^|/)(README|CHANGE(S|LOG)|NEWS|NOTES|TODO|notes|output|summary|patch)(\.txt)?$"
    r"|^(repro(duce|duction)?|scratch|tmp|temp|debug(?=[_-]))([_-][^/]*|\d*)\.\w+$"
)


def is_aside(path: str) -> bool:
    """A document or a scratch file, whose editing calls for no new check."""
    return _ASIDE.search(path) is not None


def numbered_actions(trajectory: Trajectory) -> Iterator[tuple[int, Action]]:
    """Each with the number of its call, from 1."""
    return ((number, action) for number, call in enumerate(trajectory.calls, 1) for action in call.actions)


@dataclass(frozen=True)
class SinceLastEdit:
    last_edit: int | None
    """The number of that call."""
    results: dict[CheckKind, bool | None]
    """The latest known result of each kind of check that ran since."""

    @staticmethod
    def of(trajectory: Trajectory) -> "SinceLastEdit":
        since = SinceLastEdit(None, {})
        for number, action in numbered_actions(trajectory):
            if action.kind == "edit" and not (action.paths and all(map(is_aside, action.paths))):
                since = SinceLastEdit(number, {})
            for check in action.checks:
                if action.passed is not None or check not in since.results:
                    since.results[check] = action.passed
        return since

    def verified(self, kinds: Collection[CheckKind] = get_args(CheckKind)) -> bool | None:
        """By any one of `kinds`, but not over failing tests. None without an edit, or if results are unknown."""
        results = {kind: result for kind, result in self.results.items() if kind in kinds}
        if self.last_edit is None:
            return None
        if results.get("test") is False:
            return False
        return True if any(results.values()) else None if set(results.values()) == {None} else False
