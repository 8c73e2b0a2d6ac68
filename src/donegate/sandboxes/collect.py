"""Turn two trees into `Changes`: decide by sizes what can be taken along, and only then read it."""

import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from donegate.errors import UnusableWork
from donegate.sandboxes.survey import Pair, Survey
from donegate.sandboxes.tree import Entry, Tree, batches
from donegate.work.changes import NO_BLOB, Change, Changes, File, blob_id

MOST_BYTES = 256 * 1024**2
MOST_PATHS = 100_000
MOST_EARLIER_BYTES = 32 * 1024**2
"""For the earlier content of files that were deleted or have shrunk."""
_LARGE_FILE = 4 * 1024**2


class _Part(NamedTuple):
    """An ignored folder or file, or a new package: it is taken along whole or not at all."""

    path: str
    kind: str
    pairs: Sequence[Pair]


def collect(old: Tree, new: Tree) -> Changes:
    survey = Survey(old, new, MOST_PATHS)
    required: list[Pair] = []
    ignored: dict[str, list[Pair]] = {}
    for pair in _different(survey.work, old, new, by_mode=True):
        top = survey.ignored_as(pair)
        (ignored.setdefault(top, []) if top else required).append(pair)

    parts = [_Part(path, "ignored output", pairs) for path, pairs in ignored.items()]
    parts += [_Part(path, "an installed package", pairs) for path, pairs in survey.packages.items()]
    too_large = _too_large(required, parts)
    optional = [pair for top, pairs in ignored.items() if top not in too_large for pair in pairs]
    installed = [pair for top, pairs in survey.packages.items() if top not in too_large for pair in pairs]

    earlier = _earlier_files(old, required, optional)
    later = _read(new, {pair.path: pair.after for pair in (*required, *optional) if pair.after})
    paths = {
        path: Change(earlier.get(path), later.get(path))
        for path in sorted(earlier.keys() | later.keys())
        if earlier.get(path) != later.get(path) and path not in new.unreadable
    }
    return Changes(
        paths,
        tuple(sorted(pair.path for pair in _different(survey.dependencies, old, new, by_mode=False))),
        _read(new, {pair.path: pair.after for pair in installed if pair.after}),
        frozenset(pair.path for pair in optional if pair.path in paths),
        dict(sorted((survey.left_out | too_large | dict.fromkeys(new.unreadable, "cannot be read")).items())),
    )


def _different(pairs: Iterable[Pair], old: Tree, new: Tree, *, by_mode: bool) -> list[Pair]:
    """Content is compared only where kind and size are the same."""
    different, unsure = [], {}
    for pair in pairs:
        before, after = pair.before, pair.after
        if not before or not after or _plainly_differ(before, after, by_mode=by_mode):
            different.append(pair)
        elif after.has_content and after.size > _LARGE_FILE:
            if old.blob_id(pair.path, before) != new.blob_id(pair.path, after):
                different.append(pair)
        elif after.has_content:
            unsure[pair.path] = pair
    for batch in batches({path: pair.after for path, pair in unsure.items() if pair.after}):
        was, now = ({path: file.data for path, file in tree.read(batch).items()} for tree in (old, new))
        different += [unsure[path] for path in batch if was.get(path) != now.get(path)]
    return different


def _plainly_differ(before: Entry, after: Entry, *, by_mode: bool) -> bool:
    if stat.S_IFMT(before.mode) != stat.S_IFMT(after.mode) or (by_mode and before.mode != after.mode):
        return True
    return after.has_content and before.size != after.size


def _too_large(required: Sequence[Pair], parts: Sequence[_Part]) -> dict[str, str]:
    """The parts to leave out, largest first, so that the rest fits. Deletions in them take up no room."""
    free_bytes, free_paths = MOST_BYTES - _bytes(required), MOST_PATHS - len(required)
    if free_bytes < 0 or free_paths < 0:
        where = max(required, key=lambda pair: _bytes([pair])) if free_bytes < 0 else required[-1]
        raise UnusableWork(f"the changes exceed {MOST_BYTES >> 20} MiB or {MOST_PATHS} files, at {where.path}")
    left_out: dict[str, str] = {}

    def make_room(free: int, measure: Callable[[Sequence[Pair]], int], trouble: str) -> None:
        sizes = [(measure(part.pairs), part) for part in parts if part.path not in left_out]
        free -= sum(size for size, _ in sizes)
        for size, part in sorted(sizes, key=lambda one: (-one[0], one[1].path)):
            if free >= 0:
                return
            left_out[part.path] = f"{part.kind}, {trouble}"
            free += size

    make_room(free_bytes, _bytes, "too large to copy")
    make_room(free_paths, lambda pairs: sum(1 for pair in pairs if pair.after), "with too many files to copy")
    return left_out


def _bytes(pairs: Iterable[Pair]) -> int:
    return sum(pair.after.size for pair in pairs if pair.after and pair.after.has_content)


def _earlier_files(old: Tree, required: Sequence[Pair], ignored: Sequence[Pair]) -> dict[str, File]:
    """Small files that are not ignored come first, since tests and configuration are among them."""
    whole, by_id, free = {}, {}, MOST_EARLIER_BYTES
    for pairs in (required, ignored):
        for pair in sorted(pairs, key=lambda pair: pair.before.size if pair.before else 0):
            if not (before := pair.before):
                continue
            if not stat.S_ISREG(before.mode) or before.size <= _bytes([pair]):  # the work's own limit bounds these
                whole[pair.path] = before
            elif before.size <= free:
                whole[pair.path] = before
                free -= before.size
            else:
                by_id[pair.path] = before
    files, ids = _read(old, whole), _blob_ids(old, by_id)
    for path, entry in (whole | by_id).items():
        if path not in files:
            files[path] = File(mode=entry.mode, blob_id=ids.get(path) or NO_BLOB)
    return files


def _read(tree: Tree, entries: Mapping[str, Entry]) -> dict[str, File]:
    files = {path: File(mode=entry.mode) for path, entry in entries.items() if entry.is_folder}
    for batch in batches({path: entry for path, entry in sorted(entries.items()) if entry.has_content}):
        files |= tree.read(batch)
    return files


def _blob_ids(tree: Tree, entries: Mapping[str, Entry]) -> dict[str, str | None]:
    ids = {path: tree.blob_id(path, entry) for path, entry in entries.items() if entry.size > _LARGE_FILE}
    for batch in batches({path: entry for path, entry in sorted(entries.items()) if path not in ids}):
        ids |= {path: blob_id([file.data], len(file.data)) for path, file in tree.read(batch).items()}
    return ids
