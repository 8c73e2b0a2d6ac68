"""What a tree's .gitignore files match, by git's rules. Git itself would obey settings that the agent can write."""

import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from donegate.sandboxes.tree import Entry, Tree, join
from donegate.work.changes import parents

_LARGEST_FILE = 256 * 1024
_MOST_WILDCARDS = 4  # in one pattern: the time that a match can take is exponential in their number


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    only_folders: bool
    by_name: bool


class Gitignores:
    """A .gitignore is read only once a path below it is asked about."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._files: dict[str, Entry] = {}
        self._rules: dict[str, tuple[_Rule, ...]] = {}
        self._folders: dict[str, str | None] = {"": None}

    def notice(self, folder: str, entries: Mapping[str, Entry]) -> None:
        """To be told of each folder before any path in it is asked about."""
        entry = entries.get(".gitignore")
        if entry and stat.S_ISREG(entry.mode) and entry.size <= _LARGEST_FILE:
            self._files[folder] = entry

    def topmost(self, path: str, is_folder: bool) -> str | None:
        """The highest ignored folder above `path`, or else `path` if it is ignored itself."""
        if not self._files:
            return None
        folder = path.rpartition("/")[0]
        if folder not in self._folders:
            self._folders[folder] = self.topmost(folder, True)
        return self._folders[folder] or (path if self._matches(path, is_folder) else None)

    def _matches(self, path: str, is_folder: bool) -> bool:
        """The nearest file that has a word on the path decides, and in it the last line."""
        name = path.rpartition("/")[2]
        for folder in (*parents(path), ""):
            relative = path[len(folder) + 1 :] if folder else path
            for regex, ignores, only_folders, by_name in self._rules_of(folder):
                match = (is_folder or not only_folders) and regex.search(name if by_name else relative)
                if match and not match.lastgroup:  # with its group, pathspec has matched a folder above
                    return ignores
        return False

    def _rules_of(self, folder: str) -> tuple[_Rule, ...]:
        if folder in self._files and folder not in self._rules:
            path = join(folder, ".gitignore")
            file = self._tree.read({path: self._files[folder]}).get(path)
            self._rules[folder] = _parse(file.data) if file else ()
        return self._rules.get(folder, ())


@lru_cache(maxsize=64)
def _parse(content: bytes) -> tuple[_Rule, ...]:
    """The last line comes first."""
    rules = []
    for line in reversed(os.fsdecode(content).removeprefix("\ufeff").replace("\r\n", "\n").split("\n")):
        text = line if line.endswith("\\ ") else line.rstrip(" ")
        if len(re.findall(r"\*+", text)) > _MOST_WILDCARDS:
            continue
        with suppress(ValueError, re.error):  # git passes over a line that makes no sense, too
            pattern = GitIgnoreSpecPattern(bare := text.removesuffix("/"))
            if pattern.regex and pattern.include is not None:
                rules.append(_Rule(pattern.regex, pattern.include, bare != text, "/" not in bare))
    return tuple(rules)
