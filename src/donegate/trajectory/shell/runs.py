"""One simple command, where it stands in its script, and what it does there."""

import math
import posixpath
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from donegate.trajectory.model import Action
from donegate.trajectory.shell.checks import checks_of
from donegate.trajectory.shell.effects import effect_of
from donegate.trajectory.shell.flow import Ends, Point
from donegate.trajectory.shell.words import program

_CACHE = re.compile(r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.coverage)(/|$)|\.pyc$")
_UNKNOWN = ("$", "`", "{}")


class Surroundings(NamedTuple):
    """What a command inherits from the pipelines and blocks around it."""

    depth: int = 0
    tested: bool = False
    """Its failure is asked about, so `set -e` lets it pass."""
    background: bool = False
    diverted: bool = False
    """Not all of its output need be in the call's."""
    discarded: bool = False
    filtered: bool = False
    """Even the end of its output may be missing."""
    lines_heard: float = math.inf
    """Of whatever it says when it fails, this many lines are sure to be in the call's output."""
    drops_passes: bool = False
    """A filter drops the lines of the packages that pass, and no others."""
    in_order: bool = False
    """Its errors go with its output, and so stand between what the commands before and after it print."""
    repeated: bool = False
    stdin: str = ""


@dataclass
class Invocation:
    action: Action
    around: Surroundings
    entry: Point = None
    ends: Ends = field(default_factory=Ends)
    previous: Ends = field(default_factory=Ends)
    """Those of the pipeline before it, which `$?` tells apart."""
    previous_first: Ends = field(default_factory=Ends)
    """Those of that pipeline's first command, for `${PIPESTATUS[0]}`."""
    cwd: str = "."
    owner: "Invocation | None" = None
    """The package script or make target of which it is a part."""
    parts: list["Invocation"] = field(default_factory=list)


def action_of(words: list[str], stdin: str, cwd: str, workdir: str | None) -> Action:
    action = effect_of(words, stdin)
    action.words, action.checks = words, checks_of(words)
    action.opaque = action.opaque and not action.checks
    if program(words) == "rm" and action.paths and all(map(_CACHE.search, action.paths)):
        action.kind, action.paths = "shell", []
    action.paths = resolve_all(action.paths, cwd, workdir)
    return action


def add_edits(action: Action, paths: list[str]) -> None:
    """With no paths, an edit stands for any: adding some must not narrow it."""
    known = action.paths if action.kind == "edit" else []
    untold = not paths or (action.kind == "edit" and not known)
    action.kind, action.paths = "edit", [] if untold else list(dict.fromkeys(known + paths))


def resolve_all(paths: list[str], cwd: str, workdir: str | None) -> list[str]:
    """No paths, if any one of them can't be told."""
    resolved = list(dict.fromkeys(resolve(path, cwd, workdir) for path in paths))
    return [] if any(path.startswith(_UNKNOWN) for path in resolved) else resolved


def _as_in_bash(path: str) -> str:
    """On Windows an agent's tools say `D:\\shop`, and its shell says `/d/shop`."""
    if path[1:3] not in (":\\", ":/"):
        return path
    return f"/{path[0].lower()}{path[2:]}".replace("\\", "/")


def resolve(path: str, cwd: str, workdir: str | None) -> str:
    if path.startswith(("~", *_UNKNOWN)):
        return path
    path, workdir = _as_in_bash(path), workdir and _as_in_bash(workdir)
    if not workdir:
        return posixpath.normpath(posixpath.join(cwd, path))
    if cwd.startswith(("~", *_UNKNOWN)) and not path.startswith("/"):
        return posixpath.join(cwd, path)
    top, whole = posixpath.normpath(workdir), posixpath.normpath(posixpath.join(workdir, cwd, path))
    return "." if whole == top else whole.removeprefix(top.rstrip("/") + "/")
