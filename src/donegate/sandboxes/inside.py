"""Find an agent's changes where the host can't see its files: ask its shell, and a fresh copy's.

An agent could make its shell lie. It would gain nothing: what the shell reports is all that gets checked.
"""

import io
import os
import re
import stat
import tarfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from shlex import quote

import anyio

from donegate.errors import UnusableWork
from donegate.sandboxes.by_commands import FilesByCommands
from donegate.sandboxes.collect import collect
from donegate.sandboxes.tree import GROWTH, Entry, kept_mode
from donegate.work.changes import Changes, File

_KINDS = {b"f": stat.S_IFREG, b"d": stat.S_IFDIR, b"l": stat.S_IFLNK}
_LISTED = re.compile(rb"(\+?)(\w) ([0-7]{1,4}) (\d{1,20}) (-?\d+(?:\.\d+)?) ([^\0]+)\0")
# A process in the background may change or remove a file meanwhile, which is exit code 1.
_TAR = "tar -cf - --format=pax --null --no-recursion --hard-dereference --ignore-failed-read -T- || [ $? = 1 ]"
_TAR_HEADERS = 8192  # at most, for one file


async def changes_from_inside(
    sandbox: FilesByCommands,
    birth_mark: str,
    fresh: Callable[[], AbstractAsyncContextManager[FilesByCommands]],
    *,
    is_a_copy: bool = True,
) -> Changes:
    """`birth_mark` is a file as old as the sandbox. Only in a copy of the fresh one are the files' times the same."""
    is_touched = f"-cnewer {birth_mark}"
    if not await _find(sandbox, f"-name .git -prune -o {is_touched} -print -quit"):
        return Changes()
    describe = f"-printf '%y %m %s {'%T@' if is_a_copy else 0} %P\\0' -name .git -prune"
    now = await _find(sandbox, f"-mindepth 1 \\( {is_touched} -printf + -o -true \\) {describe}")
    async with fresh() as baseline:
        before = await _find(baseline, f"-mindepth 1 {describe}")
        return await anyio.to_thread.run_sync(lambda: collect(_ShellTree(baseline, before), _ShellTree(sandbox, now)))


async def _find(sandbox: FilesByCommands, expression: str) -> bytes:
    # The first may fail for a file that goes meanwhile. The second fails only if `find` itself is broken.
    listing = await sandbox.capture(f"find . {expression}; find . -maxdepth 0 -printf ''")
    if listing is None:
        raise UnusableWork("the workspace can no longer be listed")
    return listing


class _ShellTree:
    """For use in a worker thread. The shell is root's, so every file can be read."""

    unreadable = ()

    def __init__(self, sandbox: FilesByCommands, listing: bytes) -> None:
        self._sandbox = sandbox
        self._folders: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        touched_folders, may_have_moved = {""}, set()
        for line in _LISTED.finditer(listing):  # a folder comes before what is in it
            touched, kind, permissions, size, modified, path = line.groups()
            folder, _, name = os.fsdecode(path).rpartition("/")
            mode = kept_mode(_KINDS.get(kind, stat.S_IFIFO) | int(permissions, 8))
            if name not in ("", ".", ".."):
                # A rename touches the folder and the one above it, but none of the files that go along.
                if kind == b"d" and (folder in may_have_moved or (touched and folder in touched_folders)):
                    may_have_moved.add(os.fsdecode(path))
                if kind == b"d" and touched:
                    touched_folders.add(os.fsdecode(path))
                # A folder's own time says nothing of the files further down.
                is_unsure = kind == b"d" or (not touched and folder in may_have_moved)
                entry = Entry(mode, int(size), float(modified), None if is_unsure else bool(touched))
                self._folders[folder][name] = entry

    def entries(self, folder: str) -> Mapping[str, Entry]:
        return self._folders.get(folder, {})

    def read(self, files: Mapping[str, Entry]) -> dict[str, File]:
        names = b"".join(os.fsencode(f"./{path}\0") for path in files)
        limit = sum(entry.size + _TAR_HEADERS for entry in files.values()) + 16 * GROWTH
        packed = anyio.from_thread.run(self._sandbox.capture, _TAR, names, limit)
        found = {}
        try:
            with tarfile.open(fileobj=io.BytesIO(packed or b""), mode="r:") as archive:
                for member in archive:
                    path = member.name.removeprefix("./")
                    if member.issym():
                        found[path] = File(os.fsencode(member.linkname), stat.S_IFLNK | 0o777)
                    elif not member.issparse() and member.isfile() and (content := archive.extractfile(member)):
                        found[path] = File(content.read(), stat.S_IFREG | member.mode & 0o777, member.mtime)
        except tarfile.TarError:
            raise UnusableWork("the changes can't be read, or grow while they are read") from None
        return {path: found[path] for path in files if path in found}

    def blob_id(self, path: str, entry: Entry) -> str | None:
        command = f"{{ printf 'blob %d\\0' {entry.size}; head -c {entry.size} {quote(f'./{path}')}; }} | sha1sum"
        said = anyio.from_thread.run(self._sandbox.capture, command)
        if not said or not (found := re.match(rb"[0-9a-f]{40}", said)):
            raise UnusableWork(f"{path} can't be read")
        return found[0].decode()
