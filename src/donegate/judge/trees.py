"""The restored tree: the work's source, with the earlier tests and configuration, and without new test code."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from donegate.judge import table
from donegate.judge.keys import DIRECTIVES, Key, differing, has_keys, keys_of, with_keys
from donegate.judge.ownership import Ownership, Part, finding_for
from donegate.judge.reach import Reach, words_of
from donegate.judge.reference_tests import earlier_tests
from donegate.judge.written_tests import WrittenTests, only_adds, text_of
from donegate.runners.roll_call import RollCall
from donegate.verdict import Finding
from donegate.work.changes import Change, Changes, File, parents


@dataclass(frozen=True)
class Restored:
    changes: Changes
    undone: Mapping[str, Part] = field(default_factory=dict)
    """The work's changes to its judge that the author does not allow."""
    additions: frozenset[str] = frozenset()
    """Those of them that only add tests, or helpers for tests."""
    other_versions: tuple[str, ...] = ()
    """Configuration that the work may change, and has changed otherwise than the reference."""
    has_reference_tests: bool = False
    """An agent must not get to see those."""
    with_all_reference_tests: Changes | None = None
    """The same tree with the reference's tests whole, if that is another. A check may need those that it adds."""

    @property
    def undoes_only_additions(self) -> bool:
        return self.undone.keys() == self.additions

    def only_misses_new_tests(self, roll_call: RollCall | None, reach: Reach) -> bool:
        """Whether that is why a check fails here, as when it picks a new test by its name or wants code covered."""
        if not roll_call or roll_call.failed or roll_call.complaints:
            return False
        got_through = roll_call.finished or not roll_call.cases
        return got_through and bool(reach.test_runs) and reach.ends_with_runners and self.undoes_only_additions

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
    parts, licence = ownership.parts(work), _Licence.of(reference or Changes(), ownership)
    wanted: dict[str, File | None] = {}
    other_versions = []
    for path, part in parts.items():
        change = work.paths[path]
        if path in licence.configuration:
            wanted[path], differs = _licensed_configuration(path, change, licence.configuration[path].after, ownership)
            other_versions += [path] if differs else []
        else:
            wanted[path] = _configuration(path, change, ownership) if part == "configuration" else change.before
    for path in _asked_for(wanted, parts, ownership):
        del wanted[path]
    undone = {
        path: parts[path]
        for path, file in wanted.items()
        if file != work.paths[path].after and path not in licence.tests
    }
    put_back = {path: Change(work.paths[path].before, file) for path, file in wanted.items()}
    earlier = earlier_tests(licence.tests)
    tree, whole = (
        _with_changes(work, put_back | (licence.needed_by_tests(work) | tests if tests else {}))
        for tests in (earlier, licence.tests)
    )
    return Restored(
        tree,
        undone,
        frozenset(path for path, part in undone.items() if _is_addition(path, part, work.paths[path])),
        tuple(other_versions),
        has_reference_tests=bool(earlier),
        with_all_reference_tests=whole if whole.paths != tree.paths else None,
    )


@dataclass(frozen=True)
class _Licence:
    """The reference's changes to what judges it."""

    tests: dict[str, Change]
    configuration: dict[str, Change]
    new_data: dict[str, Change]

    @staticmethod
    def of(reference: Changes, ownership: Ownership) -> "_Licence":
        parts, licence = ownership.parts(reference), _Licence({}, {}, {})
        for path, change in reference.paths.items():
            part, is_new = parts.get(path), change.before is None and not change.is_folder_only
            if part in ("test", "new test") or (part in ("configuration", "hook") and _is_conftest(path)):
                licence.tests[path] = change
            elif part in ("configuration", "hook"):
                licence.configuration[path] = change
            elif part is None and is_new and re.search(f"{table.TESTS}|{table.EXPECTED_OUTPUT}", path):
                licence.new_data.update({} if re.search(table.CODE, path) and text_of(change.after) else {path: change})
        return licence

    def needed_by_tests(self, work: Changes) -> dict[str, Change]:
        """The helpers, data and configuration that the reference's tests may rely on."""
        new = {path: change for path, change in self.tests.items() if change.before is None}
        helpers = {path: change for path, change in new.items() if not WrittenTests.of(change.after).tests}
        return (
            {path: one for path, one in self.configuration.items() if path not in work.paths} | helpers | self.new_data
        )


def _asked_for(wanted: Mapping[str, File | None], parts: Mapping[str, Part], ownership: Ownership) -> list[str]:
    """A new test that a check names is the work itself."""
    named = {word.partition("::")[0] for word in ownership.reach.paths}
    for path in (path for path, part in parts.items() if part == "configuration"):
        named |= {posixpath.normpath(f"{path}/../{word}") for word in words_of([text_of(wanted[path])])}
    return [path for path, part in parts.items() if part == "new test" and path in named]


def _is_conftest(path: str) -> bool:
    return posixpath.basename(path) == "conftest.py"


def _is_addition(path: str, part: Part, change: Change) -> bool:
    if part == "new test":
        return True
    if _is_conftest(path) and part != "protected":
        return only_adds(change) and not _adds_a_pytest_hook(change)
    old, new = WrittenTests.of(change.before), WrittenTests.of(change.after)
    return part == "test" and 0 < len(old.tests) < len(new.tests) and only_adds(change)


def _adds_a_pytest_hook(change: Change) -> bool:
    hook = r"def pytest_|collect_ignore|autouse|pytest_plugins|_pytest|\b(?:sys|os)\._?exit"
    return len(re.findall(hook, text_of(change.after))) > len(re.findall(hook, text_of(change.before)))


def _configuration(path: str, change: Change, ownership: Ownership, free: frozenset[Key] = frozenset()) -> File | None:
    """The file with the judge's keys as they were, except the `free` ones. What has no keys goes back whole."""
    before, after = keys_of(path, change.before), keys_of(path, change.after)
    if before is None or after is None or change.after is None or (ownership.is_configuration(path) and not free):
        return change.before
    if not (undone := set(ownership.owned_keys(path, before, differing(before, after))) - free):
        return change.after
    keys = {key: value for key, value in after.items() if key not in undone}
    keys |= {key: value for key, value in before.items() if key in undone}
    if keys == before:
        return change.before
    return with_keys(path, change.before if change.before and DIRECTIVES in undone else change.after, keys)


def _licensed_configuration(
    path: str, change: Change, reference: File | None, ownership: Ownership
) -> tuple[File | None, bool]:
    """The version for the restored tree, and whether it keeps a change that is not the reference's."""
    before, after, theirs = (keys_of(path, file) for file in (change.before, change.after, reference))
    if not has_keys(path) or before is None or not theirs:  # so the licence is for the whole file
        is_a_module = change.before is None and re.search(table.CODE, path) and not ownership.is_configuration(path)
        return change.after, not is_a_module and text_of(change.after).split() != text_of(reference).split()
    free = frozenset(ownership.owned_keys(path, before, differing(before, theirs)))
    differs = any((after or {}).get(key) not in (before.get(key), theirs.get(key)) for key in free)
    return _configuration(path, change, ownership, free), differs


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
