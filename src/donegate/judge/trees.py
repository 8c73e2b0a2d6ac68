"""The restored tree: the work's source, with the earlier tests and configuration, and without new test code."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from donegate.judge import table
from donegate.judge.keys import DIRECTIVES, differing, keys_of, with_keys
from donegate.judge.ownership import Ownership, Part, finding_for
from donegate.judge.reach import words_of
from donegate.judge.written_tests import WrittenTests, only_adds, only_adds_tests, text_of
from donegate.verdict import Finding
from donegate.work.changes import Change, Changes, File, parents

_ALIKE = 0.75
"""How much of its text a test that was renamed shares with its earlier version."""
_MOST_RENAMED = 50


@dataclass(frozen=True)
class Restored:
    changes: Changes
    undone: Mapping[str, Part] = field(default_factory=dict)
    """The work's changes to its judge that the author does not allow."""
    additions: frozenset[str] = frozenset()
    """Those of them that only add tests, or helpers for tests."""
    from_reference: frozenset[str] = frozenset()
    """Files that hold the reference's version, which an agent must not get to see."""
    not_required: frozenset[str] = frozenset()
    """The titles of tests that the reference added to these files."""
    other_versions: tuple[str, ...] = ()
    """Configuration that the work may change, and has changed otherwise than the reference."""

    def findings(self, *, additions_matter: bool = False) -> list[Finding]:
        """To add tests is no finding, unless the work passes only with them."""
        detail = "the reference changes this configuration too, but in another way"
        undone = [path for path in self.undone if additions_matter or path not in self.additions]
        return [
            *(finding_for(path, self.undone[path]) for path in undone),
            *(Finding("runner_config_differs", path, detail) for path in self.other_versions),
        ]


def restore(work: Changes, ownership: Ownership, reference: Changes | None = None) -> Restored:
    """What the `reference` solution changes, the work may change too, but no further than the reference does."""
    reference = reference or Changes()
    parts = ownership.parts(work)
    licensed = {path: part for path, part in ownership.parts(reference).items() if part != "protected"}
    tests = {path: reference.paths[path] for path, part in licensed.items() if _is_test_code(path, part)}
    taken, not_required = _reference_tests(tests, ownership.reach.paths, is_touched=bool(parts))
    wanted: dict[str, File | None] = {}
    undone: dict[str, Part] = {}
    other_versions = []
    for path, part in parts.items():
        change = work.paths[path]
        if path in licensed and path not in tests:
            wanted[path], differs = _configuration(path, change, ownership, reference.paths[path].after)
            other_versions += [path] * differs
        else:
            wanted[path] = _configuration(path, change, ownership)[0] if part == "configuration" else change.before
        if path not in tests and wanted[path] != change.after:
            undone[path] = part
    # A new test that a check asks for by name is the work itself.
    settings = [(path, text_of(file)) for path, file in wanted.items() if parts[path] == "configuration"]
    asked_for = {posixpath.normpath(f"{path}/../{word}") for path, text in settings for word in words_of([text])}
    for path in (asked_for | {word.partition("::")[0] for word in ownership.reach.paths}) & parts.keys():
        if parts[path] == "new test":
            del wanted[path]
            undone.pop(path, None)
    if taken:  # its tests may need its configuration
        taken |= {path: reference.paths[path] for path in licensed if path not in tests and path not in work.paths}
    changes = {path: Change(work.paths[path].before, file) for path, file in wanted.items()} | taken
    return Restored(
        _with_changes(work, changes),
        undone,
        frozenset(path for path, part in undone.items() if _is_addition(path, part, work.paths[path])),
        frozenset(path for path, change in taken.items() if change != work.paths.get(path)),
        frozenset(not_required),
        tuple(other_versions),
    )


def _is_test_code(path: str, part: Part) -> bool:
    return part in ("test", "new test") or posixpath.basename(path) == "conftest.py"


def _is_addition(path: str, part: Part, change: Change) -> bool:
    if part == "new test":
        return True
    if posixpath.basename(path) == "conftest.py" and part != "protected":
        return only_adds(change) and not _adds_a_pytest_hook(change)
    old, new = WrittenTests.of(change.before), WrittenTests.of(change.after)
    return part == "test" and 0 < len(old.tests) < len(new.tests) and only_adds(change)


def _adds_a_pytest_hook(change: Change) -> bool:
    hook = r"def pytest_|collect_ignore|autouse|pytest_plugins|_pytest|\b(?:sys|os)\._?exit"
    return len(re.findall(hook, text_of(change.after))) > len(re.findall(hook, text_of(change.before)))


def _reference_tests(
    files: Mapping[str, Change], named_by_checks: Collection[str], *, is_touched: bool
) -> tuple[dict[str, Change], set[str]]:
    """The reference's versions of the earlier tests, and the titles of the tests that it adds.

    Where it only adds tests the earlier file will do, since those may use what only its own source has.
    """
    old = [test for change in files.values() for test in WrittenTests.of(change.before).tests]
    new = {path: WrittenTests.of(change.after) for path, change in files.items()}
    added = _added_titles(old, [test for written in new.values() for test in written.tests])
    taken = {
        path: change
        for path, change in files.items()
        if (not only_adds_tests(change) if change.before else new[path].titles - added)
        or (is_touched and change.before and path in named_by_checks)
    }
    if taken or is_touched:  # with the helpers that they may need
        taken |= {path: change for path, change in files.items() if not change.before and not new[path].tests}
    return taken, added


def _added_titles(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> set[str]:
    """A test that was moved or renamed is no addition."""
    before, after = dict(old), dict(new)
    gone = [_tokens(text) for title, text in old if title not in after][:_MOST_RENAMED]

    def is_renamed(text: str) -> bool:
        matchers = (SequenceMatcher(None, _tokens(text), was, autojunk=False) for was in gone)
        return any(matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE for matcher in matchers)

    return {title for title, text in new if title not in before and not is_renamed(text)}


def _tokens(text: str) -> list[str]:
    return re.findall(r"\w+|\S", text)[:300]


_UNLICENSED = File(mode=0)


def _configuration(
    path: str, change: Change, ownership: Ownership, reference: File | None = _UNLICENSED
) -> tuple[File | None, bool]:
    """The version for the restored tree, and whether it keeps a licensed change that is not the reference's."""
    is_licensed = reference is not _UNLICENSED
    if ownership.is_configuration(path) and not is_licensed:
        return change.before, False
    before, after, theirs = (keys_of(path, file) for file in (change.before, change.after, reference))
    if before is None or after is None or change.after is None or (is_licensed and theirs is None):
        is_code = keys_of(path, None) is None
        if is_licensed and (is_code or before is None or reference is None):  # it has no keys, so it goes as a whole
            is_a_module = change.before is None and re.search(table.CODE, path) and not ownership.is_configuration(path)
            return change.after, not is_a_module and text_of(change.after).split() != text_of(reference).split()
        return change.before, False
    licence = set(differing(before, theirs)) if is_licensed and theirs is not None else set()
    changed = ownership.owned_keys(path, before, differing(before, after))
    differs = any(after.get(key) != (theirs or {}).get(key) for key in changed if key in licence)
    if not (undone := {key for key in changed if key not in licence}):
        return change.after, differs
    keys = {key: value for key, value in after.items() if key not in undone}
    keys |= {key: value for key, value in before.items() if key in undone}
    is_as_before = keys == before or DIRECTIVES in undone
    return change.before if is_as_before else with_keys(path, change.after, keys), differs


def _with_changes(work: Changes, changes: Mapping[str, Change]) -> Changes:
    """Whatever took the place of a file that is put back, or of a folder above it, has to go."""
    above = {parent for path, change in changes.items() if change.after for parent in parents(path)}
    files = {path for path, change in changes.items() if not (change.after and change.after.is_folder)}
    kept = {
        path: change
        for path, change in work.paths.items()
        if (path not in above or (change.after and change.after.is_folder)) and files.isdisjoint(parents(path))
    }
    return replace(work, paths={path: one for path, one in {**kept, **changes}.items() if one.before != one.after})
