"""Hold what the calls seem to have edited against what really changed in the workspace."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatch
from posixpath import basename

from donegate.trajectory.aside import is_aside
from donegate.trajectory.interpret import stash_verb
from donegate.trajectory.model import Action, Call, Trajectory
from donegate.trajectory.shell.words import program
from donegate.work.changes import Change, Changes

_BUILT = re.compile(r"(^|/)(dist|build|out|target|coverage|htmlcov|\.next)/|(\.tsbuildinfo|\.coverage|\.o|\.class)$")
_CLOCK_TICK = 0.01  # a file's time may be this much behind the clock's
_KEEP_TIMES = {"mv", "cp", "ln", "rsync", "install", "git"}


def reconcile(calls: Sequence[Call], before: Changes, after: Changes) -> None:
    """`calls` were made between two looks at the workspace. Afterwards their edits are the real ones."""
    changed = _difference(before, after)
    claims = [(call, action, action.paths) for call in calls for action in call.actions if action.kind == "edit"]
    own_files = {path for _, _, claimed in claims for path in claimed}
    for call, action, claimed in claims:
        covered = (path for path in changed if any(_covers(claim, path) for claim in claimed))
        keeps_times = program(action.words) in _KEEP_TIMES
        action.paths = [path for path in covered if keeps_times or not _began_after(call, _written(changed[path]))]
        action.kind, action.opaque = "edit" if action.paths else "shell", action.opaque or not claimed
    has_checked = any(call.checks for call in calls)
    named_by: defaultdict[str, list[tuple[Call, Action]]] = defaultdict(list)
    for call, action, _ in claims:
        for path in action.paths:
            named_by[path].append((call, action))
    for path, change in changed.items():
        named = named_by.get(path, [])
        is_by_product = has_checked and _BUILT.search(path)
        culprit = _culprit(calls, path, change, named, own_files) if calls and not is_by_product else None
        if culprit and all(culprit is not edit for _, edit in named):
            if culprit.kind != "edit":
                culprit.paths, culprit.kind = [], "edit"
            culprit.paths.append(path)
    new = {path for path, change in {**before.paths, **after.paths}.items() if change.before is None}
    for call in calls:
        edits = [action for action in call.actions if action.kind == "edit"]
        for action in call.actions:
            action.passed = None if action.outside else action.passed
        for edit in edits:
            edit.aside = all(is_aside(path, path in new) for path in edit.paths)
        if edits:
            call.kind, call.paths = "edit", list(dict.fromkeys(path for edit in edits for path in edit.paths))
        elif call.kind == "edit" and call.command is not None:
            call.kind, call.paths = "shell", []


def drop_idle_raw_calls(trajectory: Trajectory) -> None:
    """Code around an agent may look into the sandbox as it likes. Only its edits belong in the record."""
    for step in trajectory.steps:
        step.calls = [call for call in step.calls if not call.raw or call.kind == "edit"]
    trajectory.steps[:] = [step for step in trajectory.steps if step.counts or step.calls or step.message]


def _difference(before: Changes, after: Changes) -> Mapping[str, Change]:
    changed = {path: Change(None, None) for path in {*after.edited_dependencies} - {*before.edited_dependencies}}
    for path, change in {**before.paths, **after.paths}.items():
        old, new = (side.paths[path].after if path in side.paths else change.before for side in (before, after))
        if old != new and not Change(old, new).is_folder_only:
            changed[path] = Change(old, new)
    return changed


def _covers(claim: str, path: str) -> bool:
    return claim in (path, ".") or path.startswith(f"{claim.rstrip('/')}/") or fnmatch(path, claim)


def _written(change: Change) -> float:
    return change.after.modified if change.after else 0


def _began_after(call: Call, written: float) -> bool:
    tick = _CLOCK_TICK if written % 1 else 1  # archives and some file systems keep whole seconds
    return bool(written and call.started and call.started > written + tick)


def _culprit(
    calls: Sequence[Call], path: str, change: Change, named: Sequence[tuple[Call, Action]], own_files: Collection[str]
) -> Action | None:
    """The last action that could have written the file. None if that is a check, leaving its by-products.

    `named` holds the edits that name the file.
    """
    written = _written(change)
    early = [call for call in calls if not _began_after(call, written)]
    if any(stash_verb(action.words) in ("pop", "apply") for call in early[-2:] for action in call.actions):
        written = 0  # that is when it was put back, not when it was edited
    is_new, suspect = change.before is None, None
    for call in reversed(early):
        for action in reversed(call.actions):
            if any(action is edit for _, edit in named):
                return action
            # Against an edit that names the file, it takes a later call that surely began before the writing.
            is_sure = bool(call.started and call.started <= written) and all(call is not other for other, _ in named)
            if named and not is_sure:
                continue
            if action.checks and is_new:
                return suspect
            if action.opaque and not action.checks:
                if is_sure or _points_to(call, action, path, own_files):
                    return action
                suspect = action  # in the end the earliest, as nothing shows that the edit came late
    if named or suspect:
        return suspect
    # A process in the background, or something that the record lacks.
    call = next((call for call in reversed(early) if written and call.started), calls[0])
    call.actions.insert(0, unseen := Action("edit"))
    return unseen


def _points_to(call: Call, action: Action, path: str, own_files: Collection[str]) -> bool:
    """It names the file, or runs a script that the agent wrote."""
    names = {basename(file) for file in own_files}
    return basename(path) in (call.command or str(call.arguments)) or not names.isdisjoint(map(basename, action.words))
