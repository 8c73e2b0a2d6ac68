"""Hold what the calls seem to have edited against what really changed in the workspace."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch

from donegate.grading.changes import FOLDER, Change, Changes
from donegate.trajectory.model import Action, Call

_BUILT = re.compile(r"(^|/)(dist|build|out|target|coverage|htmlcov|\.next)/|(\.tsbuildinfo|\.coverage|\.o|\.class)$")
_CLOCK_TICK = 0.01  # a file's time may be this much behind the clock's


def reconcile(calls: Sequence[Call], before: Changes, after: Changes) -> None:
    """`calls` were made between two looks at the workspace. Afterwards their edits are the real ones."""
    changed = _difference(before, after)
    claims = [(action, action.paths) for call in calls for action in call.actions if action.kind == "edit"]
    for action, claimed in claims:
        action.paths = [path for path in changed if any(_covers(claim, path) for claim in claimed)]
        action.kind, action.opaque = "edit" if action.paths else "shell", action.opaque or not claimed
    has_checked = any(call.checks for call in calls)
    for path, change in changed.items():
        is_by_product = has_checked and _BUILT.search(path)
        culprit = _culprit(calls, path, change) if calls and not is_by_product else None
        if culprit and not (culprit.kind == "edit" and path in culprit.paths):
            culprit.paths, culprit.kind = [*(culprit.paths if culprit.kind == "edit" else []), path], "edit"
    for call in calls:
        edits = [action for action in call.actions if action.kind == "edit"]
        if edits:
            call.kind, call.paths = "edit", list(dict.fromkeys(path for edit in edits for path in edit.paths))
        elif call.kind == "edit" and call.command is not None:
            call.kind, call.paths = "shell", []


def _difference(before: Changes, after: Changes) -> Mapping[str, Change]:
    changed = {path: Change(None, None) for path in {*after.edited_dependencies} - {*before.edited_dependencies}}
    for path, change in {**before.paths, **after.paths}.items():
        old, new = (side.paths[path].after if path in side.paths else change.before for side in (before, after))
        if old != new and not {old, new} <= {None, FOLDER}:
            changed[path] = Change(old, new)
    return changed


def _covers(claim: str, path: str) -> bool:
    return claim in (path, ".") or path.startswith(f"{claim.rstrip('/')}/") or fnmatch(path, claim)


def _culprit(calls: Sequence[Call], path: str, change: Change) -> Action | None:
    """The last action that could have written the file. None if that is a check, leaving its by-products."""
    written = change.after.modified if change.after else 0
    early = [call for call in calls if not (written and call.started) or call.started <= written + _CLOCK_TICK]
    named = [
        (call, action) for call in calls for action in call.actions if action.kind == "edit" and path in action.paths
    ]
    is_new = change.before is None
    for call in reversed(early):
        for action in reversed(call.actions):
            if any(action is edit for _, edit in named):
                return action
            # Against an edit that names the file, it takes a later call that surely began before the writing.
            is_sure = bool(call.started and call.started <= written) and all(call is not other for other, _ in named)
            if named and not is_sure:
                continue
            if action.checks and is_new:
                return None
            if action.opaque and not action.checks:
                return action
    if named:
        return None
    last = (early or calls)[-1]  # a process in the background, or something that the record lacks
    last.actions.insert(0, unseen := Action("edit"))
    return unseen
