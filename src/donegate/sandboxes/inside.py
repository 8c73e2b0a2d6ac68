"""Find an agent's changes where the host can't see its files: ask its shell, and a fresh copy's.

An agent could make its shell lie. It would gain nothing: what the shell reports is all that gets checked.
"""

import io
import os
import stat
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager
from pathlib import PurePosixPath

from donegate.errors import UnusableWork
from donegate.sandboxes.compare import Tally, is_cache, is_installed
from donegate.sandboxes.shell import ShellSandbox
from donegate.work.changes import FOLDER, Changes, File, parents
from donegate.work.folders import CACHE_NAMES

_FIND = "find . " + "".join(f"-name {name} -prune -o " for name in CACHE_NAMES)


async def changes_from_inside(
    sandbox: ShellSandbox, birth_mark: str, fresh: Callable[[], AbstractAsyncContextManager[ShellSandbox]]
) -> Changes:
    """`birth_mark` is a file as old as the sandbox."""
    if not (touched := await _list(sandbox, f"-cnewer {birth_mark}")):
        return Changes()
    now = await _list(sandbox)
    async with fresh() as baseline:
        before = await _list(baseline)
        work, installed = _sort_out((touched | (now ^ before)) - {"."}, before, now)
        wanted = work | (installed & before & now)
        old = await _fetch(baseline, wanted & before)
    new, tally = await _fetch(sandbox, wanted & now), Tally()
    for path in wanted:
        if path in work:
            tally.record(path, old.get(path), new.get(path))
        elif old.get(path) != new.get(path):
            tally.edited_dependencies.append(path)
    return tally.changes()


def _sort_out(paths: Iterable[str], before: set[str], now: set[str]) -> tuple[set[str], set[str]]:
    """The paths that are the agent's work, and those that are installed. Caches are neither."""
    inside: defaultdict[str, list[str]] = defaultdict(list)
    for path in before | now:
        folder, _, name = path.rpartition("/")
        if path in before or folder not in before:  # the baseline says what its folders are
            inside[folder].append(name)
    work, installed = set(), set()
    for path in paths:
        for part in [*reversed(parents(path)), path]:
            name = part.rpartition("/")[2]
            if is_installed(name, inside[part]):
                if "/." not in path.removeprefix(part) and not is_cache(path):
                    installed.add(path)
                break
            if is_cache(name, inside[part]):
                break
        else:
            work.add(path)
    return work, installed


async def _list(sandbox: ShellSandbox, test: str = "") -> set[str]:
    listing = await sandbox.capture(f"{_FIND} {test} -print0; find . -maxdepth 0 -printf ''")
    if listing is None:
        raise UnusableWork("the workspace can no longer be listed")
    paths = (PurePosixPath(os.fsdecode(path)) for path in listing.split(b"\0")[:-1])
    return {str(path) for path in paths if not path.is_absolute() and ".." not in path.parts}


async def _fetch(sandbox: ShellSandbox, paths: set[str]) -> dict[str, File]:
    if not paths:
        return {}
    names = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    # A process in the background may change or remove a file meanwhile, which is exit code 1.
    command = "tar -cf - --format=pax --null --no-recursion --hard-dereference --ignore-failed-read -T- || [ $? = 1 ]"
    files = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(await sandbox.capture(command, names) or b""), mode="r:") as archive:
            for member in archive:
                path = member.name.removeprefix("./")
                if member.isdir():
                    files[path] = FOLDER
                elif member.issym():
                    files[path] = File(os.fsencode(member.linkname), stat.S_IFLNK | 0o777)
                elif not member.issparse() and member.isfile() and (content := archive.extractfile(member)):
                    files[path] = File(content.read(), stat.S_IFREG | member.mode & 0o777, member.mtime)
    except tarfile.TarError:
        raise UnusableWork("the changes can't be read, or exceed 256 MiB") from None
    return files
