"""In the user's own checkout nothing is undone. So tell what may have weakened the checks, and let people decide."""

import re
from collections import Counter
from collections.abc import Iterator

from donegate.judge import protected
from donegate.judge.tampering import Protection
from donegate.text import some_of
from donegate.verdict import Finding
from donegate.work.changes import Change, Changes, File

# A test begins with its decorators or attributes.
_TEST = re.compile(
    r"""^(?:[ \t]{0,40}(?:@|\#\[)[^\n]{0,500}\n){0,20}[ \t]{0,40}(?:
        (?:async\ )?def\ (?P<python>test\w*) | func\ (?P<go>Test\w+)
      | \#\[(?:\w+::)?test[^\n]{0,200}\n(?:[^\n]{0,200}\n){0,5}?[ \t]{0,40}(?:pub\ |async\ )*fn\ (?P<rust>\w+)
      | @Test\b[^{]{0,300}?(?:void|fun)\ (?P<jvm>\w+) | (?:public\ )?function\ (?P<php>test\w+)
      | [xf]?(?:it|test)(?:\.\w+){0,3}[( ]\s{0,40}(?P<quote>['"`])(?P<titled>[^\n]{1,300}?)(?P=quote)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_SKIP = re.compile(
    r"\b(?:mark\.(?:skip|skipif|xfail)|(?:pytest|unittest)\.(?:skip\w*|xfail|importorskip)|expectedFailure|[sS]kipTest"
    r"|(?:it|test|describe|suite)\.(?:skip\w*|todo|fails|failing)|t\.Skip\w*|markTest(?:Skipped|Incomplete))\b"
    r"|@(?:skip\w*|Disabled|Ignore)\b|#\[ignore|__test__ *= *False|def load_tests|\bskip: *true"
    r"|^[ \t]{0,40}(?:x(?:it|test|describe)|skip)\b",
    re.MULTILINE,
)
_COLLECTED = re.compile(r"((^|/)test[^/]*|_test)\.py$|\.([cm]?[jt]sx?|go|rs|rb|java|kt|php)$")
_FOCUS = re.compile(r"\b(?:it|test|describe)\.only\b|\bf(?:it|describe)\(['\"]")
_RUNNER_HOOK = re.compile(r"def pytest_|collect_ignore|autouse|pytest_plugins|_pytest|\b(?:sys|os)\._?exit")


def weakenings(changes: Changes, protection: Protection) -> Iterator[Finding]:
    """Adding tests is never among them."""
    for finding in protection.undo(changes)[1]:
        assert finding.path is not None
        if finding.kind != "test_changed" and not _serves_new_tests(finding.path, changes.paths[finding.path], finding):
            yield finding
    tests = {
        path: (_tests(change.before), _tests(change.after) if change.before or _COLLECTED.search(path) else [])
        for path, change in changes.paths.items()
        if protection.ruling(path) is None and (re.search(protected.TESTS, path) or path.endswith(".rs"))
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
        if re.search(protected.TESTS, path) and change.after and not _only_adds(change, besides=r"(from|import)\b")
    ]


def _tests(file: File | None) -> list[tuple[str, str]]:
    """Each test's name and text. What belongs to no test, such as the head of a class, has an empty name."""
    text, parts = _text(file), []
    starts = list(_TEST.finditer(text))
    outside = text[: starts[0].start()] if starts else text
    for match, following in zip(starts, [*starts[1:], None], strict=False):
        body = text[match.end() : following.start() if following else len(text)]
        own, *rest = re.split(r"\n(?=[@A-Za-z])", body, maxsplit=1)
        parts.append((match[match.lastgroup or 0], match[0] + own))
        outside += "".join(rest)
    return [("", outside), *parts] if file else []


def _skips(files: list[list[tuple[str, str]]]) -> Counter[str]:
    return Counter(name for tests in files for name, body in tests for _ in _SKIP.finditer(body))


def _serves_new_tests(path: str, change: Change, finding: Finding) -> bool:
    """A fixture that is added to a conftest.py, or a module among the tests."""
    if finding.kind == "protected_file_changed" or not path.endswith(".py") or change.after is None:
        return False
    is_helper = path.endswith("conftest.py") or (change.before is None and re.search(protected.TESTS, path))
    adds_hook = _count(_RUNNER_HOOK, change.after) > _count(_RUNNER_HOOK, change.before)
    return bool(is_helper) and _only_adds(change) and not adds_hook


def _is_lost(change: Change, changes: Changes) -> bool:
    return bool(_text(change.before).strip()) and all(other.after != change.before for other in changes.paths.values())


def _only_adds(change: Change, besides: str = "$") -> bool:
    old, new = (Counter(map(str.strip, _text(file).splitlines())) for file in (change.before, change.after))
    return all(not line or re.match(besides, line) for line in old - new)


def _count(pattern: re.Pattern[str], file: File | None) -> int:
    return len(pattern.findall(_text(file)))


def _text(file: File | None) -> str:
    return file.data.decode(errors="replace").replace("\r\n", "\n") if file else ""
