"""Decide what the copy of a checkout holds."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from donegate.errors import DonegateError
from donegate.judge.copies import repository
from donegate.judge.copies.environments import NODE_CACHES, is_environment, lent, listing
from donegate.judge.copies.mirror import FOLDER, Entry, Kind, Plan
from donegate.work.changes import File, parents
from donegate.work.folders import CACHE_NAMES

MOST_IGNORED = 512 * 1024**2
"""Bytes in all, apart from environments. The smallest files and folders are taken first."""
_COST_OF_A_FILE = 16 * 1024  # so that a great many small ones count as large

_GRADLE = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_BUILT_FROM = {"target": ("Cargo.toml", "pom.xml"), "build": _GRADLE, ".gradle": _GRADLE}
_SOUND_CACHES = {
    "Cargo.toml": ("target",),
    **dict.fromkeys(_GRADLE, ("build", ".gradle")),
    **dict.fromkeys(("pyproject.toml", "setup.cfg", "mypy.ini", ".git"), (".mypy_cache", ".ruff_cache")),
}
"""Beside such a file, these notice every change to the source. So the copy's own may stay for the next run."""


class Contents:
    """All paths are relative to the top."""

    def __init__(self, top: str) -> None:
        self.entries: Plan = {}
        self.environments: dict[str, str] = {}
        """The path of each in the copy, by its real one."""
        self.submodules: tuple[str, ...] = ()
        self.left_out: list[str] = []
        self._top, self._room = top, MOST_IGNORED
        self._tracked: set[str] = set()
        self._versioned: set[str] = set()
        self._add_repository("")
        self._folders = {"", *(parent for path in self._versioned for parent in parents(path))}
        self._add_ignored(dict(self._add_folder("")))

    @property
    def sources(self) -> list[str]:
        return [path for path, entry in self.entries.items() if entry.kind is Kind.SOURCE]

    def named(self, name: str) -> list[str]:
        return [path for path in self.entries if path.endswith(name) and os.path.basename(path) == name]

    def borrow(self, lender: str) -> None:
        """Environments, and single ignored files such as .env. A folder such as dist/ is built from other source."""
        for path in lent(self._top, lender, sorted(self._folders)):
            self._add_environment(f"{lender}/{path}", path)
        loose = {}
        for path in repository.ignored(lender):
            name = os.path.basename(path := path.removesuffix("/"))
            is_wanted = name.endswith(".egg-info") or os.path.isfile(f"{lender}/{path}")
            if is_wanted and os.path.dirname(path) in self._folders and path not in self.entries:
                loose[path] = self._ignored(f"{lender}/{path}", path)
        self._add_ignored(loose)

    def lay_over(self, files: Mapping[str, File | None]) -> None:
        if wrong := [path for path in files if {"", ".", "..", ".git"} & set(path.lower().split("/"))]:
            raise DonegateError(f"Can't copy {self._top}: {wrong[0]} is no path of a file in it.")
        if unknown := [path for path, file in files.items() if file and not file.has_data]:
            raise DonegateError(f"Can't copy {self._top}: the other content of {unknown[0]} was not kept.")
        replaced = {path for path, file in files.items() if not (file and file.is_folder)}
        inside = tuple(f"{path}/" for path in replaced if stat.S_ISDIR(self.entries.get(path, Entry(0)).mode))
        entries = {p: entry for p, entry in self.entries.items() if p not in replaced and not p.startswith(inside)}
        for path, file in sorted(files.items()):
            if file:
                entries |= {p: FOLDER for p in parents(path) if not stat.S_ISDIR(entries.get(p, Entry(0)).mode)}
                entries[path] = FOLDER if file.is_folder else Entry.holding(file.data, file.mode, f"{self._top}/{path}")
        children = Counter(path.rpartition("/")[0] for path in entries)
        for folder in sorted({p for path in replaced for p in parents(path)} - files.keys(), reverse=True):
            if not children[folder] and stat.S_ISDIR(entries.get(folder, Entry(0)).mode):
                del entries[folder]
                children[folder.rpartition("/")[0]] -= 1
        self.entries = entries
        for path in (".git", *self.sources):
            for cache in _SOUND_CACHES.get(os.path.basename(path), ()):
                entries.setdefault(os.path.join(os.path.dirname(path), cache), Entry(stat.S_IFDIR, Kind.CACHE))

    def _add_repository(self, prefix: str) -> None:
        tracked, untracked, submodules = repository.listed(f"{self._top}/{prefix}")
        self._tracked.update(prefix + path for path in tracked)
        self._versioned.update(prefix + path for path in (*tracked, *untracked, ".git"))
        own = repository.own_git_folder(f"{self._top}/{prefix}")
        self.entries |= {f"{prefix}.git/{path}": entry for path, entry in own.items()}
        for path in submodules:
            self.submodules += (f"{prefix}{path}/",)
            self._add_repository(f"{prefix}{path}/")

    def _add_folder(self, prefix: str) -> Iterator[tuple[str, Plan]]:
        """Adds source and environments, and yields each ignored file or folder with its contents."""
        for found in (all_found := listing(f"{self._top}/{prefix}")):
            path = prefix + found.name
            if found.name == ".git" or self._took_environment(found.path, path):
                continue
            if path in self._folders and found.is_dir(follow_symlinks=False):
                if found.name != "__pycache__":  # where git does not ignore it
                    self.entries[path] = FOLDER
                    yield from self._add_folder(f"{path}/")
            elif path in self._versioned and not found.is_dir(follow_symlinks=False):
                self.entries |= _file(found.path, path, Kind.SOURCE)
            elif not _is_built(found.name, all_found):
                yield path, self._ignored(found.path, path)

    def _ignored(self, source: str, path: str) -> Plan:
        """It stops as soon as that is too much."""
        plan: Plan = {}
        waiting, cost = [(source, path)], 0
        while waiting and cost <= MOST_IGNORED:
            source, path = waiting.pop()
            if os.path.basename(path) in CACHE_NAMES or path.endswith(".pyc"):
                continue
            if os.path.islink(source) or not os.path.isdir(source):
                plan |= (file := _file(source, path, Kind.IGNORED))
                cost += _cost(file)
            elif os.path.isdir(f"{source}/.git"):
                self.left_out.append(path)
            elif not _stays_behind(source):
                plan[path] = FOLDER
                inner = [(found.path, f"{path}/{found.name}") for found in listing(source)]
                waiting += [pair for pair in inner if not self._took_environment(*pair)]
        return plan

    def _add_ignored(self, groups: Mapping[str, Plan]) -> None:
        for cost, path in sorted((_cost(plan), path) for path, plan in groups.items()):
            if cost > self._room:
                self.left_out.append(path)
            else:
                self._room -= cost
                self.entries |= groups[path]

    def _took_environment(self, source: str, path: str) -> bool:
        if not os.path.isdir(source) or not is_environment(source):
            return False
        if os.path.islink(source) and os.path.realpath(source).startswith(f"{self._top}/"):
            return False  # a second name for one that is copied
        self._add_environment(source, path)
        return True

    def _add_environment(self, source: str, path: str) -> None:
        self.environments[real := os.path.realpath(source)] = path
        self.entries |= installed(real, path, self._tracked)


def installed(source: str, place: str, tracked: Collection[str] = ()) -> Plan:
    """All of it: links to its packages would let a check write into the user's, or import from there."""
    plan = {place: Entry(stat.S_IFDIR, Kind.RECEIPT)}
    waiting = [(source, place)]
    while waiting:
        folder, prefix = waiting.pop()
        kind = Kind.RECEIPT if prefix in (place, f"{place}/bin") else Kind.INSTALLED
        skipped = (".git", *NODE_CACHES) if prefix.endswith("node_modules") else (".git",)
        for found in listing(folder):
            path = f"{prefix}/{found.name}"
            if found.name in skipped:
                continue
            if found.is_dir(follow_symlinks=False):
                plan[path] = FOLDER
                waiting.append((found.path, path))
            else:
                plan |= _file(found.path, path, Kind.SOURCE if path in tracked else kind)
    return plan


def _file(source: str, path: str, kind: Kind) -> Plan:
    """Empty for a socket or the like, and for what has just gone."""
    with suppress(FileNotFoundError, PermissionError):
        if stat.S_IFMT((entry := Entry.of(source, kind)).mode) in (stat.S_IFREG, stat.S_IFLNK):
            return {path: entry}
    return {}


def _is_built(name: str, beside: list[os.DirEntry[str]]) -> bool:
    """Whether a build tool fills this folder, and would take what is in it for its own work."""
    return name in _BUILT_FROM and any(found.name in _BUILT_FROM[name] for found in beside)


def _stays_behind(folder: str) -> bool:
    """A worktree, Cargo's builds under any name, or a node_modules that holds only caches."""
    signs = (f"{folder}/.git", f"{folder}/.rustc_info.json")
    return any(map(os.path.lexists, signs)) or os.path.basename(folder) == "node_modules"


def _cost(plan: Plan) -> int:
    return sum(entry.size + _COST_OF_A_FILE for entry in plan.values())
