"""Hold what the calls seem to have edited against what really changed in the workspace."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from posixpath import basename

from donegate.trajectory.aside import is_aside
from donegate.trajectory.interpret import stash_verb
from donegate.trajectory.model import Action, Call, Trajectory
from donegate.trajectory.shell.words import program
from donegate.work.changes import Change, Changes, parents

_BUILT = re.compile(r"(^|/)(dist|build|out|target|coverage|htmlcov|\.next)/|(\.tsbuildinfo|\.coverage|\.o|\.class)$")
_CLOCK_TICK = 0.01  # a file's time may be this much behind the clock's
_KEEP_TIMES = {"mv", "cp", "ln", "rsync", "install", "git"}


def reconcile(calls: Sequence[Call], before: Changes, after: Changes) -> None:
    """`calls` were made between two looks at the workspace. Afterwards their edits are the real ones."""
    changed = _difference(before, after)
    claims = [(call, action, action.paths) for call in calls for action in call.actions if action.kind == "edit"]
    own_names, covered_by = {basename(path) for _, _, claimed in claims for path in claimed}, _finder(changed)
    for call, action, claimed in claims:
        covered = dict.fromkeys(path for claim in claimed for path in covered_by(claim))
        keeps_times = program(action.words) in _KEEP_TIMES
        action.paths = [path for path in covered if keeps_times or not _began_after(call, _written(changed[path]))]
        action.kind, action.opaque = "edit" if action.paths else "shell", action.opaque or not claimed
    has_checked = any(call.checks for call in calls)
    named_by: defaultdict[str, list[tuple[Call, Action]]] = defaultdict(list)
    for call, action, _ in claims:
        for path in action.paths:
            named_by[path].append((call, action))
    suspects = _Suspects(calls, own_names)
    for path, change in changed.items():
        named = named_by.get(path, [])
        is_by_product = has_checked and _BUILT.search(path)
        culprit = suspects.culprit(path, change, named) if calls and not is_by_product else None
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


def _finder(paths: Collection[str]) -> Callable[[str], list[str]]:
    """It gives those of the paths that a file, a folder or a pattern stands for."""
    under = defaultdict(list)
    for path in paths:
        for place in (path, *parents(path), "."):
            under[place].append(path)

    @cache
    def covered_by(claim: str) -> list[str]:
        return under[claim.rstrip("/")] + (fnmatch.filter(paths, claim) if re.search(r"[*?[]", claim) else [])

    return covered_by


def _written(change: Change) -> float:
    return change.after.modified if change.after else 0


def _began_after(call: Call, written: float) -> bool:
    tick = _CLOCK_TICK if written % 1 else 1  # archives and some file systems keep whole seconds
    return bool(written and call.started and call.started > written + tick)


class _Suspects:
    """A loop may have thousands of actions and write as many files, so the actions are sifted only once."""

    def __init__(self, calls: Sequence[Call], own_names: Collection[str]) -> None:
        self._calls, self._own_names = calls, own_names
        self._unclear = {id(call): [one for one in call.actions if one.checks or one.opaque] for call in calls}
        self._unstashing = {
            id(call) for call in calls if any(stash_verb(one.words) in ("pop", "apply") for one in call.actions)
        }

    def culprit(self, path: str, change: Change, named: Sequence[tuple[Call, Action]]) -> Action | None:
        """The last action that could have written the file. None if that is a check, leaving its by-products.

        `named` holds the edits that name the file.
        """
        written = _written(change)
        early = [call for call in self._calls if not _began_after(call, written)]
        if any(id(call) in self._unstashing for call in early[-2:]):
            written = 0  # that is when it was put back, not when it was edited
        last_edits, suspect = {id(call): edit for call, edit in named}, None
        for call in reversed(early):
            if id(call) in last_edits:
                return last_edits[id(call)]
            # Against an edit that names the file, it takes a later call that surely began before the writing.
            is_sure = bool(call.started and call.started <= written)
            for action in reversed(self._unclear[id(call)]) if is_sure or not named else ():
                if action.checks and change.before is None:
                    return suspect
                if not action.checks:
                    if is_sure or self._points_to(call, action, path):
                        return action
                    suspect = action  # in the end the earliest, as nothing shows that the edit came late
        if named or suspect:
            return suspect
        # A process in the background, or something that the record lacks.
        call = next((call for call in reversed(early) if written and call.started), self._calls[0])
        call.actions.insert(0, unseen := Action("edit"))
        return unseen

    def _points_to(self, call: Call, action: Action, path: str) -> bool:
        """It names the file, or runs a script that the agent wrote."""
        runs_own_script = any(basename(word) in self._own_names for word in action.words)
        return runs_own_script or basename(path) in (call.command or str(call.arguments))
