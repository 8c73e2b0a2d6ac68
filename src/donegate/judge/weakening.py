"""In the user's own checkout nothing is undone. So tell what may have weakened the checks, and let people decide."""

import re
from collections import Counter
from collections.abc import Iterator

from donegate import patterns
from donegate.judge import table
from donegate.judge.ownership import Ownership
from donegate.judge.trees import restore
from donegate.judge.written_tests import WrittenTests, text_of
from donegate.text import some_of
from donegate.verdict import Finding
from donegate.work.changes import Change, Changes, File

_SKIP = re.compile(
    r"\b(?:mark\.(?:skip|skipif|xfail)|(?:pytest|unittest)\.(?:skip\w*|xfail|importorskip)|expectedFailure|[sS]kipTest"
    r"|(?:it|test|describe|suite)\.(?:skip\w*|todo|fails|failing)|t\.Skip\w*|markTest(?:Skipped|Incomplete))\b"
    r"|@(?:skip\w*|Disabled|Ignore)\b|#\[ignore|__test__ *= *False|def load_tests|\bskip: *true"
    r"|^[ \t]{0,40}(?:x(?:it|test|describe)|skip)\b",
    re.MULTILINE,
)
_COLLECTED = re.compile(r"((^|/)test[^/]*|_test)\.py$|\.([cm]?[jt]sx?|go|rs|rb|java|kt|php)$")
_FOCUS = re.compile(r"\b(?:it|test|describe)\.only\b|\bf(?:it|describe)\(['\"]")


def weakenings(changes: Changes, ownership: Ownership) -> Iterator[Finding]:
    """Adding tests is never among them."""
    yield from (finding for finding in restore(changes, ownership).findings() if finding.kind != "test_changed")
    tests = {
        path: (_tests(change.before), _tests(change.after) if change.before or _COLLECTED.search(path) else [])
        for path, change in changes.paths.items()
        if patterns.ruling(ownership.protect, path) is None and (re.search(table.TESTS, path) or path.endswith(".rs"))
    }
    # Over all files, since a test may have moved.
    before, after = (Counter(name for both in tests.values() for name, _ in both[side]) for side in (0, 1))
    skips_before, skips_after = (_skips([both[side] for both in tests.values()]) for side in (0, 1))
    for path, (old, new) in tests.items():
        change = changes.paths[path]
        if deleted := [name for name, _ in old if name and after[name] < before[name]]:
            yield Finding("test_deleted", path, f"deleted or renamed: {some_of(deleted)}")
        elif (
            change.after is None
            and not any(name for name, _ in old)
            and not path.endswith(".rs")
            and _is_lost(change, changes)
        ):
            yield Finding("test_deleted", path, "the file was deleted")
        skipped = [
            name
            for name, body in new
            if name in before and _SKIP.search(body) and skips_after[name] > skips_before[name]
        ]
        if change.before and (skipped or _count(_FOCUS, change.after) > _count(_FOCUS, change.before)):
            yield Finding(
                "test_skipped", path, f"now skipped: {some_of([n or 'several tests' for n in skipped or ['']])}"
            )


def rewritten_tests(changes: Changes) -> list[str]:
    """Test files in which a line was changed or removed. Honest fixes do that too, so only the user hears of it."""
    return [
        path
        for path, change in changes.paths.items()
        if re.search(table.TESTS, path) and change.after and not _keeps_its_lines(change)
    ]


def _tests(file: File | None) -> list[tuple[str, str]]:
    """Each test's name and text. What belongs to no test, such as the head of a class, has an empty name."""
    written = WrittenTests.of(file)
    return [("", written.rest), *written.tests] if file else []


def _skips(files: list[list[tuple[str, str]]]) -> Counter[str]:
    return Counter(name for tests in files for name, body in tests for _ in _SKIP.finditer(body))


def _is_lost(change: Change, changes: Changes) -> bool:
    return bool(text_of(change.before).strip()) and all(
        other.after != change.before for other in changes.paths.values()
    )


def _keeps_its_lines(change: Change) -> bool:
    old, new = (Counter(map(str.strip, text_of(file).splitlines())) for file in (change.before, change.after))
    return all(not line or re.match(r"(from|import)\b", line) for line in old - new)


def _count(pattern: re.Pattern[str], file: File | None) -> int:
    return len(pattern.findall(text_of(file)))
