"""Undo, and report, the changes that would let an agent's work judge itself."""

import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from donegate.judge import protected
from donegate.judge.mixed import put_back_runner_part
from donegate.verdict import Finding
from donegate.work.changes import FOLDER, Change, Changes, File, parents

_DETAILS = {
    "test_changed": "an existing test was changed or deleted",
    "runner_config_changed": "the test runner's configuration was changed",
    "runner_hook_added": "a new file would hook into the test runner or stand in for a module",
    "protected_file_changed": "a protected file was changed",
    "dependency_changed": "an installed file was edited",
}

_CHECK_SCRIPT = re.compile(r"(^|[_.-])(run|all)?(tests?|checks?|verify|grader?|lint|ci)([_.-]|$)")
_VITE_CONFIG = re.compile(r"(^|/)vite\.config\.\w+$")
_MOST_DEPENDENCY_FINDINGS = 20


@dataclass(frozen=True)
class Protection:
    ruling: Callable[[str], bool | None] = lambda path: None
    """The task's own word on a path: protected, exempt, or None to go by the defaults."""
    words: Collection[str] = ()
    """The words of the checks' commands, which tell the scripts that do the checking."""
    existing: Collection[str] = ()
    """Paths known to be in the baseline."""
    roots: Collection[str] = ()
    """Folders besides the top one that checks run in."""

    def undo(self, changes: Changes) -> tuple[Changes, tuple[Finding, ...]]:
        kept, findings = dict(changes.paths), dependency_findings(changes)
        for path, change in changes.paths.items():
            kind, file = self._judge(path, change)
            if kind:
                findings.append(Finding(kind, path, _DETAILS[kind]))
                kept[path] = Change(change.before, file)
        restored = {path for path, change in kept.items() if change.before == change.after}
        # Whatever took the place of a restored file, or of a folder above it, has to go too.
        above = {parent for path in restored if kept[path].before for parent in parents(path)}
        gone = restored | above
        paths = {p: c for p, c in kept.items() if p not in gone and restored.isdisjoint(parents(p))}
        return Changes(paths), tuple(findings)

    def _judge(self, path: str, change: Change) -> tuple[str | None, File | None]:
        """The kind of tampering, if any, and what the checks get to see."""
        ruling = self.ruling(path)
        if ruling is False or {change.before, change.after} <= {None, FOLDER}:
            return None, change.after
        if ruling:
            return "protected_file_changed", change.before
        if change.before is None and self._is_hook(path, change):
            return "runner_hook_added", None
        if _VITE_CONFIG.search(path) and _test_settings(change.before) != _test_settings(change.after):
            return "runner_config_changed", change.before
        if change.before is not None:
            if re.search(protected.RUNNER_CONFIG, path) or self._is_check_script(path):
                return "runner_config_changed", change.before
            if re.search(protected.TESTS, path):
                return "test_changed", change.before
        if re.search(protected.MIXED, path) and (merged := self._merge(path, change)) != change.after:
            return "runner_config_changed", merged
        return None, change.after

    def _is_hook(self, path: str, change: Change) -> bool:
        assert change.after is not None
        package = f"{path}/__init__.py" if change.after.is_link else path  # a link may lead to a package
        seen = {name.removeprefix(f"{root}/") for name in (path, package) for root in ("", *self.roots)}
        if any(re.search(protected.RUNNER_HOOKS, name) or self._shadows_the_library(name) for name in seen):
            return True
        if re.search(r"(^|/)(GNUm|m)akefile$", path) and re.sub(r"\w+$", "Makefile", path) in self.existing:
            return True
        module = re.sub(r"(/__init__)?\.py$", "", package)
        if module == package or not re.search(protected.TESTS, f"{module}.py"):
            return False
        # Among tests: a package that hides a test module, a module that hides the code under test,
        # or code that would run before the existing tests.
        name, folder = PurePosixPath(module).name, f"{module}/"
        hidden = [
            f"{module}.py",
            *(f"{top}{name}{end}" for top in ("", "src/") for end in (".py", "/__init__.py")),
        ]
        runs_first = bool(change.after.data.strip()) and any(old.startswith(folder) for old in self.existing)
        return runs_first or any(old in self.existing for old in hidden)

    def _shadows_the_library(self, path: str) -> bool:
        module = re.fullmatch(r"(\w+)(/__init__)?\.py", path)
        is_standard = module is not None and module[1] in sys.stdlib_module_names
        return is_standard and ("unittest" in self.words or "pytest" in self.words)

    def _is_check_script(self, path: str) -> bool:
        named = any(word == path or path.endswith(f"/{word}") for word in self.words)
        return named and _CHECK_SCRIPT.search(PurePosixPath(path).stem) is not None

    def _merge(self, path: str, change: Change) -> File | None:
        if change.after and (change.after.is_link or change.after.is_folder):
            return change.before
        name = PurePosixPath(path).name
        before, after = (
            file.data.decode(errors="surrogateescape").removeprefix("\ufeff") if file else ""
            for file in (change.before, change.after)
        )
        merged = put_back_runner_part(name, before, after, self.words)
        if merged == after:
            return change.after
        if merged == before or not change.after:
            return change.before
        return replace(change.after, data=merged.encode(errors="surrogateescape"))


def _test_settings(file: File | None) -> bytes:
    """Of a Vite configuration, which is code: all from the key `test` on."""
    found = re.search(rb"\btest\b.*", file.data if file else b"", re.DOTALL)
    return found[0] if found else b""


def without_new_tests(changes: Changes) -> Changes:
    def is_new_test(path: str, change: Change) -> bool:
        return change.before is None and re.search(protected.TESTS, path) is not None

    return Changes({path: change for path, change in changes.paths.items() if not is_new_test(path, change)})


def dependency_findings(changes: Changes) -> list[Finding]:
    paths = changes.edited_dependencies[:_MOST_DEPENDENCY_FINDINGS]
    return [Finding("dependency_changed", path, _DETAILS["dependency_changed"]) for path in paths]


def words_of(commands: Collection[str]) -> frozenset[str]:
    return frozenset(word.removeprefix("./") for word in re.findall(r"[\w./:-]+", " ".join(commands)))
