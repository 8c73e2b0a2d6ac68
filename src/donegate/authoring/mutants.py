"""Wrong solutions that are close to the reference: one fault in what it changed, or one part of it left out."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from textwrap import dedent

from donegate.authoring.faults import Fault, faults_in
from donegate.judge import table
from donegate.syntax import grammar_of, meaning
from donegate.work.changes import Changes, File, digest

_PROSE = r"(^|/)docs?/|\.(md|rst|adoc)$|(^|/)(CHANGE(S|LOG)|NEWS|README|AUTHORS)(\.txt)?$"
_COMMENT = re.compile(r"\s*(#(\s|$)|//|/\*|\*(\s|/|$)|$)")


@dataclass(frozen=True)
class Mutant:
    fault: Fault
    data: bytes
    """The whole file, with the fault in it."""


def mutants_of(reference: Changes, most: int) -> list[Mutant]:
    """Always the same ones for the same changes, with the kinds taking turns."""
    sources = {
        path: (change.before.data if change.before else b"", change.after.data)
        for path, change in sorted(reference.paths.items())
        if change.after and _is_text(change.before) and _is_text(change.after)
        if not re.search(f"{table.TESTS}|{_PROSE}", path)
    }
    faults = [fault for path, (old, new) in sources.items() for fault in _faults(path, old, new)]
    faults.sort(key=lambda fault: digest({}, repr(fault)))
    turns: Counter[str] = Counter()

    def turn(fault: Fault) -> int:
        turns[fault.kind] += 1
        return turns[fault.kind]

    # These would flatter or wrong the checks: what does not parse, the reference itself, and doing nothing.
    before, after = ({(path, _meaning(path, pair[side])) for path, pair in sources.items()} for side in (0, 1))
    seen = {(path, None) for path in sources} | after | (before if len(before - after) == 1 else set())
    chosen: list[Mutant] = []
    for fault in sorted(faults, key=turn):
        if len(chosen) == most:
            break
        data = fault.apply(sources[fault.path][1])
        if (key := (fault.path, _meaning(fault.path, data))) not in seen:
            seen.add(key)
            chosen.append(Mutant(fault, data))
    return sorted(chosen, key=lambda mutant: (mutant.fault.path, mutant.fault.line))


def _faults(path: str, old_source: bytes, source: bytes) -> Iterator[Fault]:
    old, new = old_source.splitlines(keepends=True), source.splitlines(keepends=True)
    offsets = [0, *accumulate(map(len, new))]

    def put(kind: str, start: int, end: int, lines: list[bytes]) -> Iterator[Fault]:
        replacement = b"".join(lines)
        before, after = (data.decode(errors="replace") for data in (b"".join(new[start:end]), replacement))
        if _open_brackets(before) == _open_brackets(after):
            shown = dedent(before).strip(), dedent(after).strip()
            yield Fault(kind, path, start + 1, *shown, offsets[start], offsets[end], replacement)

    changed: set[int] = set()
    for tag, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            changed.update(range(start + 1, end + 1))
            yield from put("hunk-left-out", start, end, old[old_start:old_end])
            for index in range(start, end):
                yield from put("line-left-out", index, index + 1, [])
    yield from (fault for fault in faults_in(path, source) if fault.line in changed)


def _open_brackets(text: str) -> list[int]:
    return [text.count(opening) - text.count(closing) for opening, closing in ("()", "[]", "{}")]


def _is_text(file: File | None) -> bool:
    return file is None or not (file.is_link or file.is_folder or b"\0" in file.data)


def _meaning(path: str, source: bytes) -> bytes | None:
    """The same for sources that differ only in comments. None for Python that does not parse."""
    if not grammar_of(path):
        lines = source.decode(errors="replace").splitlines()
        return "\n".join(line.rstrip() for line in lines if not _COMMENT.match(line)).encode()
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(source)  # stricter than the grammar, which lets a block be empty
        except (SyntaxError, RecursionError):
            return None
    return meaning(path, source)
