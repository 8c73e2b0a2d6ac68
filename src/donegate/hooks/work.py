"""The agent's work in one worktree: what changed since the prompt, less what others did."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from donegate.errors import DonegateError
from donegate.hooks.tree import Worktree
from donegate.judge.checkout import Tree
from donegate.work.changes import Change, Changes, File, digest

Entries = dict[str, list[bytes]]
"""Each changed path with its two modes and its two blobs, as git lists them."""

_BRINGS_A_BRANCH = re.compile(r"checkout: |pull\b.*: Fast-forward")
_MAKES_A_COMMIT = re.compile(r"commit|cherry-pick|revert|am\b|rebase|.*\((pick|finish)\)|.*: Merge made")


class _Move(NamedTuple):
    """An entry in the log of HEAD."""

    commit: str
    committed: int
    moved: int
    subject: str


@dataclass(frozen=True)
class Work:
    changes: Changes
    """By their paths in the project. Those outside it begin with `../`."""
    before: Tree
    submitted: Tree
    by_others: frozenset[str]
    """The other paths that changed."""

    @property
    def is_empty(self) -> bool:
        return not (self.changes.paths or self.before.obstacle)


def work_in(
    worktree: Worktree,
    project: str,
    start: tuple[str, int] | None,
    now: str,
    began: float,
    is_the_agents: Callable[[str], bool],
) -> Work:
    """`start` is the tree at the prompt and the number of HEAD's moves by then, if the hook saw them."""
    since, last = _moves(worktree, start[1] if start else None, began)
    first = start[0] if start else worktree.tree_of(last)
    entries = whole = _entries(worktree, first, now)
    if (branch := _checked_out(since, began)) and branch != last:
        unsaved = _entries(worktree, worktree.tree_of(last), first)
        on_the_branch = _entries(worktree, branch, now)
        entries = {path: entry for path, entry in on_the_branch.items() if path not in unsaved}
        entries |= {path: whole[path] for path in on_the_branch.keys() & unsaved.keys() & whole.keys()}
    entries = {path: entry for path, entry in entries.items() if is_the_agents(os.path.join(worktree.top, path))}

    changes = _changes(worktree, entries, project)
    in_submodules = start and first.partition(" ")[2] != now.partition(" ")[2] and not branch
    obstacle = "a submodule was edited" if in_submodules and is_the_agents(f"{worktree.top}/") else ""
    files = {path: change.before for path, change in changes.paths.items()}
    if not entries and not obstacle:
        before = Tree(now)
    else:
        before = Tree(first if entries == whole else digest({}, now, sorted(entries.items())), files, obstacle)
    by_others = frozenset(os.path.relpath(path, project) for path in whole.keys() - entries.keys())
    return Work(changes, before, Tree(now), by_others)


def changed_since(began: float, path: str) -> bool:
    """By the file's time, or for one that is gone by its folder's."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.lstat(path).st_ctime >= began - 0.05  # the kernel's clock for files lags a little


def _moves(worktree: Worktree, earlier: int | None, began: float) -> tuple[list[_Move], str]:
    """Those since the prompt, the newest first, and the commit at which HEAD stood before them."""
    most = 1000 if earlier is None else worktree.moves() - earlier + 1
    if most <= 1:
        return [], "HEAD"
    try:
        log = worktree.git("log", "-g", f"-{most}", "--no-show-signature", "--date=unix", "--format=%H %ct %gd %gs")
    except DonegateError:  # there is no commit yet
        log = b""
    found = re.findall(r"(?m)^(\w+) (\d+) \S*\{(\d+)\} ?(.*)", log.decode(errors="replace"))
    moves = [_Move(commit, int(committed), int(moved), subject) for commit, committed, moved, subject in found]
    count = sum(move.moved >= int(began) for move in moves) if earlier is None else most - 1
    count = min(count, len(moves) - 1)  # a worktree that was made since began at its first entry
    return (moves[:count], moves[count].commit) if moves else ([], "HEAD")


def _checked_out(moves: list[_Move], began: float) -> str | None:
    """The last commit that was brought in whole, and that the agent has not made."""
    own = {move.commit for move in moves if _MAKES_A_COMMIT.match(move.subject)}
    brought = (move for move in moves if _BRINGS_A_BRANCH.match(move.subject) and move.committed <= began)
    return next((move.commit for move in brought if move.commit not in own), None)


def _entries(worktree: Worktree, before: str, after: str) -> Entries:
    fields = worktree.git("diff-tree", "-r", "-z", "--no-renames", before.split()[0], after.split()[0]).split(b"\0")
    return {os.fsdecode(path): raw[1:].split()[:4] for raw, path in zip(fields[::2], fields[1::2], strict=False)}


def _changes(worktree: Worktree, entries: Entries, project: str) -> Changes:
    wanted = {name for entry in entries.values() for name in entry[2:]}
    batch, position, contents = worktree.git("cat-file", "--batch", stdin=b"\n".join([*wanted, b""])), 0, {}
    while (end := batch.find(b"\n", position)) >= 0:
        name, kind, *size = batch[position:end].split()
        position = end + 1 + (int(size[0]) + 1 if size else 0)
        if kind == b"blob":
            contents[name] = batch[end + 1 : position - 1]

    def file(mode: int, name: bytes) -> File | None:
        """Of a large file and of a submodule we have only the hash."""
        return File(contents.get(name, b""), mode, blob_id="" if name in contents else name.decode()) if mode else None

    return Changes(
        {
            os.path.relpath(path, project): Change(file(int(old_mode, 8), old), file(int(new_mode, 8), new))
            for path, (old_mode, new_mode, old, new) in entries.items()
        }
    )
