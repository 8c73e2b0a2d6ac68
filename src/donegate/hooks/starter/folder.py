"""The folders of a project, and their manifests. One that is missing or broken reads as empty."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from donegate.errors import InputError
from donegate.files import LARGEST_TEXT, parse_json, parse_toml
from donegate.hooks.tree import without_git_variables
from donegate.judge.check import Check

_FOREIGN = re.compile(
    r"[.~].*|node_modules|site-packages|_*(vendor(ed)?|third[_-]?party|examples?|samples?|demos?|docs?|playgrounds?"
    r"|templates?|(test[_-]?)?fixtures?|test[_-]?data|bench(es|marks?)?|fuzz)_*",
    re.I,
)


@dataclass(frozen=True)
class Folder:
    top: Path
    listed: frozenset[str]
    """The project's own files, as a fresh clone would have them."""
    path: str = "."

    @staticmethod
    def at(top: Path) -> "Folder":
        return Folder(top, frozenset(_own_files(top)))

    def __truediv__(self, name: str) -> "Folder":
        return replace(self, path=os.path.normpath(f"{self.path}/{name}"))

    @property
    def above(self) -> "list[Folder]":
        """The nearest first."""
        return [replace(self, path=str(path)) for path in Path(self.path).parents]

    def projects(self, *manifests: str) -> "list[Folder]":
        """Those with one of these files, outer ones first. Among tests or in a Python package, it is data."""
        found = {Path(file).parent for file in self.files() if os.path.basename(file) in manifests}
        folders = (self / str(path) for path in sorted(found) if {"test", "tests", "__tests__"}.isdisjoint(path.parts))
        return [folder for folder in folders if not any(one.has("__init__.py") for one in folder.above[:-1])]

    def files(self, pattern: str = "", without: "list[Folder] | None" = None) -> list[str]:
        """Their paths from here, at any depth."""
        prefix, others = "" if self.path == "." else f"{self.path}/", tuple(f"{one.path}/" for one in without or ())
        inside = (
            file[len(prefix) :] for file in self.listed if file.startswith(prefix) and not file.startswith(others)
        )
        return sorted(filter(re.compile(pattern).search, inside))

    def has(self, *names: str) -> bool:
        return any((self / name).path in self.listed for name in names)

    def on_disk(self, name: str) -> Path:
        return self.top / self.path / name

    def text(self, *names: str) -> str:
        texts = []
        for file in map(self.on_disk, names):
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= LARGEST_TEXT:
                    data = file.read_bytes()
                    texts.append(data.decode(json.detect_encoding(data), "replace"))
        return "\n".join(texts)

    def data(self, name: str, *keys: str) -> Any:
        with suppress(InputError):
            return under((parse_json if name.endswith(".json") else parse_toml)(self.text(name), name), *keys)
        return None

    def check(self, *words: str) -> Check:
        return Check(run=" ".join(filter(None, words)), cwd=self.path)


def under(data: Any, *keys: str) -> Any:
    for key in keys:
        data = table(data).get(key)
    return data


def table(data: Any) -> dict[str, Any]:
    return data if isinstance(data, dict) else {}


def _own_files(top: Path) -> Iterator[str]:
    ignored: set[str] = set()
    with suppress(OSError):  # without git, nothing is ignored
        command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
        done = subprocess.run(command, cwd=top, env=without_git_variables(), capture_output=True, check=False)
        ignored = set(os.fsdecode(done.stdout).split("\0"))
    for folder, folders, files in os.walk(top):
        prefix = f"{os.path.relpath(folder, top)}/".removeprefix("./")
        if prefix and not {".git", "pyvenv.cfg", "conda-meta"}.isdisjoint(folders + files):
            folders.clear()
            continue
        kept = (name for name in folders if name.isprintable() and not _FOREIGN.fullmatch(name))
        folders[:] = [name for name in kept if f"{prefix}{name}/" not in ignored]
        yield from (prefix + name for name in files if prefix + name not in ignored)
