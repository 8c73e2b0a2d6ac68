"""Which faults to try, and in what order."""

import random
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from donegate import patterns
from donegate.authoring.faults import KINDS, Fault, faults_in
from donegate.judge.ownership import Ownership
from donegate.work.changes import Change, File

# Wider than what the clean copy puts back: a file that is wrongly left out here costs little.
_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(\.|(test|testing|spec|e2e|cypress|fixtures|__fixtures__)/|test[_-]?(util|helper|setup))"
    r"|(^|/)(setup\.py|(run_?)?tests?\.\w+|test-[^/]*)$|[._-](config|conf|setup|test|spec|d|min)\.[cm]?[jt]sx?$"
)


def sources(files: Mapping[str, File], wanted: Sequence[str], ownership: Ownership) -> dict[str, bytes]:
    """The files that may get a fault. An agent's fix to a protected one would be undone."""
    return {
        path: file.data
        for path, file in sorted(files.items())
        if not (file.is_link or file.is_folder or _NOT_THE_PRODUCT.search(path))
        and (not wanted or patterns.matches(wanted, path))
        and not ownership.part_of(path, Change(file, File()))
    }


def candidates(files: Mapping[str, bytes], kinds: Collection[str], seed: int) -> Iterator[Fault]:
    """Kinds take turns, and so do the files within a kind. A file is parsed only when its turn comes."""

    def shuffled(names: Iterable[str], *salt: str) -> list[str]:
        ordered = sorted(names)
        random.Random(ascii((seed, *salt))).shuffle(ordered)
        return ordered

    def in_file(kind: str, path: str) -> Iterator[Fault]:
        faults = faults_in(path, files[path], [kind])
        random.Random(ascii((seed, kind, path))).shuffle(faults)
        yield from faults

    def of_kind(kind: str) -> Iterator[Fault]:
        return _in_turns(in_file(kind, path) for path in shuffled(files, kind))

    return _in_turns(of_kind(kind) for kind in shuffled(set(kinds or KINDS)))


def _in_turns(streams: Iterable[Iterator[Fault]]) -> Iterator[Fault]:
    waiting = deque(streams)
    while waiting:
        stream = waiting.popleft()
        if fault := next(stream, None):
            yield fault
            waiting.append(stream)
