"""An agent's work as plain data: each path that differs from the baseline, before and after."""

import hashlib
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath


@dataclass(frozen=True)
class File:
    """A file, a symbolic link (its target is the data) or a folder."""

    data: bytes = b""
    mode: int = stat.S_IFREG | 0o644
    modified: float = field(default=0, compare=False)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


FOLDER = File(mode=stat.S_IFDIR | 0o755)


@dataclass(frozen=True)
class Change:
    before: File | None
    after: File | None


@dataclass(frozen=True)
class Changes:
    paths: Mapping[str, Change] = field(default_factory=dict)
    """A folder that came or went is listed, and so is everything in it."""
    edited_dependencies: tuple[str, ...] = ()
    """Installed files that were edited. They always come from the baseline, so only their names are kept."""
    installed: Mapping[str, File] = field(default_factory=dict)
    """The files of packages that the baseline lacks. A copy gets them only if a judge lays them over it."""
    ignored: frozenset[str] = frozenset()
    """Those of `paths` that a .gitignore matches."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Each file or folder of the work that could not be taken along, and why."""

    def with_files(self, files: Mapping[str, File]) -> "Changes":
        """These changes with `files` laid over them, whatever the agent put in their way."""
        if not files:
            return self
        above = {parent for path in files for parent in parents(path)}
        kept = {
            path: change
            for path, change in self.paths.items()
            if not (path in above and change.after != FOLDER) and files.keys().isdisjoint(parents(path))
        }
        laid = {path: Change(None, file) for path, file in files.items()}
        return replace(self, paths=kept | laid)


def parents(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents][:-1]


def digest(files: Mapping[str, File], *more: object) -> str:
    """Names content: the same files and values give the same digest on any machine."""
    contents = [(path, file.mode, hashlib.sha256(file.data).hexdigest()) for path, file in files.items()]
    return hashlib.sha256(ascii([sorted(contents), more]).encode()).hexdigest()
