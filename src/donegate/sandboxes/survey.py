"""Walk the baseline and the workspace side by side, and sort what may differ: work, packages, caches.

Only names, modes, sizes and times are looked at, and .gitignore files. The baseline says what its folders are, or a
planted marker file would hide the edits in them.
"""

import stat
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from donegate.errors import UnusableWork
from donegate.sandboxes.gitignores import Gitignores
from donegate.sandboxes.packages import Level, extends_a_package, is_tools_own, level_below, top_level
from donegate.sandboxes.tree import Entry, Tree, join
from donegate.work.folders import CACHE_TAG, DEPENDENCY_NAMES, is_cache, is_installed

_DEEPEST = 100
_LONGEST_PATH = 800


class Pair(NamedTuple):
    """One path in the baseline and in the workspace."""

    path: str
    before: Entry | None
    after: Entry | None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def was_folder(self) -> bool:
        return bool(self.before and self.before.is_folder)

    @property
    def is_folder(self) -> bool:
        return bool(self.after and self.after.is_folder)

    @property
    def has_content(self) -> bool:
        """It is a file or a link on either side."""
        return any(entry and entry.has_content for entry in (self.before, self.after))

    @property
    def looks_the_same(self) -> bool:
        """By kind, size and time, and nothing is known to have written to it."""
        old, new = self.before, self.after
        if not old or not new or new.touched or stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
            return False
        return (old.size, old.modified) == (new.size, new.modified)


class _Folder(NamedTuple):
    """What one folder holds in the baseline and in the workspace."""

    path: str
    before: Mapping[str, Entry]
    after: Mapping[str, Entry]

    def pairs(self) -> Iterator[Pair]:
        """All but those that are known to be untouched."""
        for name in sorted(self.before.keys() | self.after.keys()):
            old, new = self.before.get(name), self.after.get(name)
            if not (old and new and new.touched is False and old[:3] == new[:3]):
                yield Pair(join(self.path, name), old, new)


class Survey:
    def __init__(self, old: Tree, new: Tree, most_paths: int) -> None:
        self.work: list[Pair] = []
        self.dependencies: list[Pair] = []
        """Files of the baseline's packages. As in `work`, some may turn out to be the same once they are read."""
        self.packages: dict[str, list[Pair]] = {}
        """The files of each package that the baseline lacks."""
        self.left_out: dict[str, str] = {}
        self._old, self._new, self._most_paths = old, new, most_paths
        self._old_ignores, self._new_ignores = Gitignores(old), Gitignores(new)
        self._added: Counter[str | None] = Counter()
        self._walk(_Folder("", old.entries(""), new.entries("")))

    def ignored_as(self, pair: Pair) -> str | None:
        """The topmost ignored folder or file that the path belongs to, by the baseline's rules or the work's."""
        is_folder = pair.is_folder if pair.after else pair.was_folder
        found = (ignores.topmost(pair.path, is_folder) for ignores in (self._old_ignores, self._new_ignores))
        return min(filter(None, found), key=len, default=None)

    def _open(self, pair: Pair) -> _Folder:
        before = self._old.entries(pair.path) if pair.was_folder else {}
        after = self._new.entries(pair.path) if pair.is_folder else {}
        if pair.path in self._new.unreadable:  # which is not to say that all in it was deleted
            before = {}
        return _Folder(pair.path, before, after)

    def _walk(self, folder: _Folder) -> None:
        self._old_ignores.notice(folder.path, folder.before)
        self._new_ignores.notice(folder.path, folder.after)
        for pair in folder.pairs():
            if pair.name == ".git":
                if folder.path and not pair.before:
                    self.left_out[pair.path] = "a git repository's own files"
            elif _is_too_deep(pair.path):
                if not self.ignored_as(pair):
                    raise UnusableWork(f"folders are nested too deeply under {pair.path[:80]}")
                self.left_out[pair.path] = "nested too deeply"
            elif pair.was_folder or pair.is_folder:
                self._sort_folder(pair)
            else:
                self._sort_file(pair, folder)

    def _sort_file(self, pair: Pair, folder: _Folder) -> None:
        if pair.name.endswith(".pyc"):  # Python would run it in place of the source
            has_source = pair.name[:-1] in folder.after or folder.path.endswith("__pycache__")
            if pair.after and not has_source and not pair.looks_the_same:
                self.left_out[pair.path] = "compiled Python without its source"
        elif pair.name in DEPENDENCY_NAMES and pair.after and stat.S_ISLNK(pair.after.mode):
            # Through it, any folder of the work could pose as the installed runner.
            if pair.before:
                self._add_dependency(pair)
            else:
                self.left_out[pair.path] = "a link in place of a folder of installed packages"
        else:
            self._add_work(pair)

    def _sort_folder(self, pair: Pair) -> None:
        folder = self._open(pair)
        inside = folder.before if pair.was_folder else folder.after
        if level := self._installed_level(pair, inside):
            if pair.has_content:
                self._add_dependency(pair)
            self._walk_installed(folder, Level.PACKAGE if pair.has_content else level, None)
        elif pair.has_content or not (is_cache(pair.name, inside) or CACHE_TAG in inside):
            if self._add_work(pair):
                self._walk(folder)
        elif not is_cache(pair.name, inside) and not self._is_tag_ignored(folder) and self._has_news(folder):
            self.left_out[pair.path] = f"marked as a cache by its {CACHE_TAG}, though not ignored"

    def _installed_level(self, pair: Pair, inside: Mapping[str, Entry]) -> Level | None:
        tree = self._old if pair.was_folder else self._new
        if is_installed(pair.name, inside, lambda child: tree.entries(join(pair.path, child))):
            return top_level(pair.name)
        # `pip install --target` leaves no other mark. Unless the folder is ignored, its packages are vendored source.
        if any(name.endswith(".dist-info") for name in inside):
            is_ignored = self._old_ignores.topmost(pair.path, True) if pair.was_folder else self.ignored_as(pair)
            return Level.SITE_PACKAGES if is_ignored else None
        return None

    def _is_tag_ignored(self, folder: _Folder) -> bool:
        """Many caches ignore themselves, with a .gitignore of their own."""
        self._old_ignores.notice(folder.path, folder.before)
        self._new_ignores.notice(folder.path, folder.after)
        return bool(self.ignored_as(Pair(join(folder.path, CACHE_TAG), None, None)))

    def _has_news(self, folder: _Folder) -> bool:
        return any(
            self._has_news(self._open(pair)) if pair.was_folder and pair.is_folder else not pair.looks_the_same
            for pair in folder.pairs()
        )

    def _add_work(self, pair: Pair) -> bool:
        """False once there is no use in looking further, because the path's part of the work has too many files."""
        path, before, after = pair
        if after and after.is_special and not (before and before.is_special):
            self.left_out[path] = "a pipe, a socket or a device"
        before, after = (entry if entry and not entry.is_special else None for entry in (before, after))
        if after and not before:
            self._added[part := self.ignored_as(pair)] += 1
            if self._added[part] > self._most_paths + 1:
                return False
        if before or after:
            self.work.append(Pair(path, before, after))
        return True

    def _walk_installed(self, folder: _Folder, level: Level, new_package: str | None) -> None:
        for pair in folder.pairs():
            if is_tools_own(level, pair.name, in_new_package=bool(new_package)):
                continue
            if _is_too_deep(pair.path):
                self.left_out[pair.path] = "nested too deeply"
                continue
            package = new_package
            if not package and pair.after and not pair.before:
                package = None if extends_a_package(level, pair.name, pair.after, folder.before) else pair.path
            if pair.has_content and package:
                self.packages.setdefault(package, []).append(pair)
            elif pair.has_content:
                self._add_dependency(pair)
            if pair.was_folder or pair.is_folder:
                inner = self._open(pair)
                below = level_below(level, pair.name, inner.before if pair.was_folder else inner.after)
                if pair.before and pair.has_content:  # a link or a file has taken a folder's place, or the reverse
                    below = Level.PACKAGE
                self._walk_installed(inner, below, package if below is Level.PACKAGE else None)

    def _add_dependency(self, pair: Pair) -> None:
        """An edit to these never reaches a copy, so it is enough to go by size and time."""
        if not pair.looks_the_same:
            self.dependencies.append(pair)


def _is_too_deep(path: str) -> bool:
    return path.count("/") > _DEEPEST or len(path) > _LONGEST_PATH
