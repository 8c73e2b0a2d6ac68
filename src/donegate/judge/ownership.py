"""Which of an agent's changes are to the source, and which to what judges it."""

import posixpath
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from donegate import patterns
from donegate.judge import table
from donegate.judge.keys import DIRECTIVES, Key, Keys, differing, keys_of, variables_behind
from donegate.judge.reach import Reach, words_of
from donegate.judge.written_tests import WrittenTests, holds_only_tests, text_of
from donegate.verdict import Finding
from donegate.work.changes import Change, Changes

Part = Literal["test", "new test", "configuration", "hook", "protected"]
"""A hook is a new file that a runner would load by itself, or that would stand in for something."""

_FINDINGS: dict[Part, tuple[str, str]] = {
    "test": ("test_changed", "an existing test was changed or deleted"),
    "new test": ("test_changed", "the earlier tests pass only beside this new test code"),
    "configuration": ("runner_config_changed", "the test runner's configuration was changed"),
    "hook": ("runner_hook_added", "a new file would hook into the test runner or stand in for a module"),
    "protected": ("protected_file_changed", "a protected file was changed"),
}
_IMPORT = re.compile(r"^[ \t]*(?:import|from|use|mod)\b.*|(?:require|import)\(.*|\bfrom ['\"].*", re.MULTILINE)


def finding_for(path: str, part: Part) -> Finding:
    return Finding(_FINDINGS[part][0], path, _FINDINGS[part][1])


@dataclass(frozen=True)
class Ownership:
    reach: Reach
    """Of all the checks, before the work."""
    protect: tuple[str, ...] = ()
    """The author's own word: more paths that are the judge's, and with `!` paths that are not."""
    existing: Collection[str] = ()
    """The baseline's files, as far as they are known."""
    included: Collection[str] = ()
    """Those that the runners' configuration extends or loads."""

    def is_exempt(self, path: str) -> bool:
        return patterns.ruling(self.protect, path) is False

    def parts(self, changes: Changes) -> dict[str, Part]:
        """Each changed path that is the judge's. All the others are source."""
        parts = {path: part for path, change in changes.paths.items() if (part := self.part_of(path, change))}
        new_tests = {path for path, part in parts.items() if part == "new test"}
        sources = [path for path in changes.paths if path not in parts and not re.search(table.TESTS, path)]
        # What only looks like a test is source if the source imports it, directly or through another such file.
        while new_tests and sources:
            imports = _Imports({path: text_of(changes.paths[path].after) for path in sources})
            sources = [path for path in new_tests if imports.include(path, changes.paths[path])]
            new_tests -= {*sources}
        return {path: part for path, part in parts.items() if part != "new test" or path in new_tests}

    def part_of(self, path: str, change: Change) -> Part | None:
        ruling = patterns.ruling(self.protect, path)
        if ruling is False:
            return None
        if change.is_folder_only:  # with another mode, a folder can hide its tests
            return "test" if change.before and change.after and re.search(table.TEST_FOLDERS, f"{path}/") else None
        if ruling:
            return "protected"
        if change.before is None and self._is_hook(path, change):
            return "hook"
        if change.before is not None and self.is_configuration(path):
            return "configuration"
        if self._is_test(path, change):
            return "test" if change.before else "new test"
        return "configuration" if self._changes_a_key(path, change) else None

    def is_configuration(self, path: str) -> bool:
        """Whether the whole file is."""
        is_shared = posixpath.basename(path) in self._configuration.keys
        return bool(re.search(self._configuration.pattern, path)) or (path in self._named_by_checks and not is_shared)

    def owned_keys(self, path: str, before: Keys, keys: Collection[Key]) -> list[Key]:
        """Those of `keys` that are the judge's, in a file that held `before`."""
        name = posixpath.basename(path)
        if self.is_configuration(path):
            return list(keys)
        if re.search(table.MAKEFILE, path):
            return self._make_keys(before, keys)
        is_ini = name.endswith((".ini", ".cfg"))
        owned = [[one] if is_ini else one.split(".") for one in self._configuration.keys.get(name, ())]
        scripts = self._package_scripts(before) if name == "package.json" else set()
        return [
            key
            for key in keys
            if key in scripts or any(len(key) >= len(one) and all(map(fnmatchcase, key, one)) for one in owned)
        ]

    @cached_property
    def _configuration(self) -> table.Configuration:
        return self.reach.configuration

    @cached_property
    def _words(self) -> frozenset[str]:
        return self.reach.words

    @cached_property
    def _named_by_checks(self) -> set[str]:
        # A script among the tests is a test.
        scripts = {
            path for path in self.reach.check_scripts if path.endswith(".sh") or not re.search(table.TESTS, path)
        }
        return scripts.union(self.reach.named_settings, self.included)

    @cached_property
    def _folders(self) -> set[str]:
        """Where the checks run."""
        return {".", *(step.cwd for step in self.reach.steps)}

    def _is_test(self, path: str, change: Change) -> bool:
        file = change.before or change.after
        assert file is not None
        if not any(re.search(table.TESTS, path.removeprefix(f"{folder}/")) for folder in self._folders):
            return holds_only_tests(path, file)
        if change.before is None and not file.is_link and not (re.search(table.CODE, path) and file.data.strip()):
            return False
        if re.search(table.MAY_BE_SOURCE, path) and not re.search(table.SURELY_TESTS, path):
            has_functions = re.search(table.DEFINES, text := text_of(file))
            return not has_functions or bool(re.search(table.ASSERTS, text) or WrittenTests.of(file).tests)
        return True

    def _is_hook(self, path: str, change: Change) -> bool:
        assert change.after is not None
        folder, name = posixpath.split(path)
        if re.search(self._configuration.pattern, path):
            return True
        if "make" in self._words:
            later = table.MAKEFILES[table.MAKEFILES.index(name) + 1 :] if name in table.MAKEFILES else ()
            stands_in = any(self._existed(posixpath.join(folder, other)) for other in later)
            # make takes a file that has a target's name for a sign that there is nothing to do.
            is_a_target = name in self.reach.make_targets(checking=True) and b"\0" not in change.after.data
            if stands_in or (is_a_target and (folder or ".") in self._folders):
                return True
        return self._runs_python and self._is_python_hook(path, change.after.is_link)

    def _existed(self, path: str) -> bool:
        return path in self.existing or self.reach.files.get(path) is not None

    @cached_property
    def _runs_python(self) -> bool:
        return self.reach.is_unknown or not self.reach.runners.isdisjoint(("pytest", "unittest", "mypy", "sympy"))

    def _is_python_hook(self, path: str, is_link: bool) -> bool:
        package = f"{path}/__init__.py" if is_link else path  # a link may lead to a package
        for name in {name.removeprefix(f"{folder}/") for name in (path, package) for folder in self._folders}:
            module = re.fullmatch(r"(\w+)(/__init__)?\.py", name)
            is_standard = module and module[1] in sys.stdlib_module_names and bool(self.reach.test_runs)
            if is_standard or re.search(table.PYTHON_HOOKS, name):
                return True
        hidden = package.removesuffix("/__init__.py") + ".py"
        return hidden in self.existing and bool(re.search(table.TESTS, hidden))

    def _changes_a_key(self, path: str, change: Change) -> bool:
        name = posixpath.basename(path)
        if re.fullmatch(r"vite\.config\.\w+", name) and (self.reach.is_unknown or "vitest" in self.reach.runners):
            return _test_block(text_of(change.before)) != _test_block(text_of(change.after))
        is_shared = name in self._configuration.keys or name == "package.json" or re.search(table.MAKEFILE, path)
        if not is_shared or (before := keys_of(path, change.before)) is None:  # to mend it may be the task
            return False
        if (after := keys_of(path, change.after)) is None:  # the runner may well read what we can't
            return name in self._configuration.keys or bool(self.owned_keys(path, before, before))
        return bool(self.owned_keys(path, before, differing(before, after)))

    def _package_scripts(self, package: Keys) -> set[Key]:
        """Those that the checks name, and those that these call, however indirectly."""
        if self.reach.steps and self._words.isdisjoint(table.PACKAGE_MANAGERS) and not self.reach.is_unknown:
            return set()
        scripts = {key[1]: str(value) for key, value in package.items() if len(key) == 2 and key[0] == "scripts"}
        reached: set[str] = set()
        pending = list(self._words | ({"test"} if self.reach.is_unknown or "t" in self._words else set()))
        while pending:
            word = pending.pop()
            called = [name for name in scripts if name.startswith(word)] if word.endswith(":") else [word]  # `test:*`
            for name in (when + one for one in called if one in scripts for when in ("pre", "", "post")):
                if name not in reached:
                    reached.add(name)
                    pending += words_of([scripts.get(name, "")])
        return {("scripts", name) for name in reached}

    def checking_rules(self, makefile: Keys) -> list[Key]:
        rules = [key for key in makefile if key[0] == "rule"]
        targets = self.reach.make_targets(checking=True)
        targets |= {name for name in self.reach.make_targets(checking=False) if re.search(table.CHECK_SCRIPT, name)}
        if any(step.action.words == ["make"] and step.checks for step in self.reach.steps):
            targets.update([names for _, names in rules if names[0] not in ".%"][:1])
        return [key for key in rules if not targets.isdisjoint(key[1].split())]

    def _make_keys(self, before: Keys, keys: Collection[Key]) -> list[Key]:
        """The rules that check, and the variables that say with which program. Rules that build are source."""
        if not (rules := self.checking_rules(before)):  # to write them was the task
            return []
        recipes = "".join(block for key in rules for block in before[key])
        programs = variables_behind(re.findall(r"(?m)(?:^\t[@+-]*|[;&|] *)\$[({](\w+)", recipes), before)
        targets = {target for _, names in rules for target in names.split()}
        return [
            key
            for key in keys
            if key == DIRECTIVES
            or (key[0] == "rule" and not targets.isdisjoint(key[1].split()))
            or re.fullmatch(table.MAKE_SETTINGS, key[1])
            or key[1] in ("%", *programs)
        ]


def _test_block(vite_config: str) -> str:
    """It is code, so its key `test` is found by the braces. If they are unclear, all that follows stands for it."""
    if not (start := re.search(r"\btest\b", vite_config)):
        return ""
    rest, depth = vite_config[start.start() :], 0
    for brace in re.finditer("[{}]", rest) if re.match(r"test['\"]?: *\{", rest) else ():
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return rest if re.search(r"\btest\b", rest[brace.end() :]) else rest[: brace.end()]
    return rest


class _Imports:
    """The words of some files' imports."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._by_word: dict[str, list[tuple[str, set[str]]]] = {}
        for path, text in sources.items():
            for words in (set(re.findall(r"[\w-]+", line)) for line in _IMPORT.findall(text)):
                for word in words:
                    self._by_word.setdefault(word, []).append((posixpath.dirname(path), words))

    def include(self, path: str, change: Change) -> bool:
        """From another folder its own must be named too, or `from .utils import x` would mean `tests/utils.py`."""
        folder, module = posixpath.split(re.sub(r"(/__init__|/index)?\.\w+$", "", path))
        imports = self._by_word.get(module, ())
        is_named = any(not folder or place == folder or posixpath.basename(folder) in words for place, words in imports)
        return is_named and "__mocks__" not in path and not WrittenTests.of(change.after).tests
