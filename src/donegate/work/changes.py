"""An agent's work as plain data: each path that differs from the baseline, before and after."""

import hashlib
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class File:
    """A file, a symbolic link (its target is the data) or a folder."""

    data: bytes = b""
    mode: int = stat.S_IFREG | 0o644
    modified: float = field(default=0, compare=False)
    blob_id: str = ""
    """Git's name for the content, where it stands in for `data`: in a `Change.before` that was too much to hold."""

    @property
    def has_data(self) -> bool:
        return not self.blob_id

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


FOLDER = File(mode=stat.S_IFDIR | 0o755)
NO_BLOB = "0" * 40


@dataclass(frozen=True)
class Change:
    before: File | None
    after: File | None

    @property
    def is_folder_only(self) -> bool:
        """A folder came, went or got another mode, and no file or link is involved."""
        return all(file is None or file.is_folder for file in (self.before, self.after))


@dataclass(frozen=True)
class Changes:
    paths: Mapping[str, Change] = field(default_factory=dict)
    """A folder that came or went is listed with everything in it. One whose mode changed is listed by itself."""
    edited_dependencies: tuple[str, ...] = ()
    """Files that were edited, added or deleted in the baseline's packages. A copy never gets these changes."""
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
            if path not in above or (change.after and change.after.is_folder)
            if files.keys().isdisjoint(parents(path))
        }
        laid = {path: Change(None, file) for path, file in files.items()}
        return replace(self, paths=kept | laid, ignored=self.ignored.intersection(kept))


def parents(path: str) -> list[str]:
    """The nearest comes first."""
    found = []
    while path := path.rpartition("/")[0]:
        found.append(path)
    return found


def blob_id(chunks: Iterable[bytes], size: int) -> str:
    """Git's name for content of this size."""
    hashed = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    for chunk in chunks:
        hashed.update(chunk)
    return hashed.hexdigest()


def digest(files: Mapping[str, File], *more: object) -> str:
    """Names content: the same files and values give the same digest on any machine."""
    contents = [(path, file.mode, hashlib.sha256(file.data).hexdigest()) for path, file in files.items()]
    return hashlib.sha256(ascii([sorted(contents), more]).encode()).hexdigest()
