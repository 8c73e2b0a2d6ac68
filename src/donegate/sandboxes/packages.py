"""Where, in a folder of installed packages, one package ends and the next begins."""

import re
from collections.abc import Mapping
from enum import Enum, auto

from donegate.sandboxes.tree import Entry


class Level(Enum):
    """What the entries of a folder are."""

    ENVIRONMENT = auto()
    """Programs, libraries and data, as in a virtual environment outside its site-packages."""
    SITE_PACKAGES = auto()
    NAMESPACE = auto()
    """Python packages that share a prefix, such as `google`."""
    NODE_MODULES = auto()
    NODE_GROUP = auto()
    """A scope such as `@types`, `.bin`, or pnpm's store."""
    PACKAGE = auto()
    """The files of one package."""


_NODE_GROUPS = (".bin", ".pnpm")


def top_level(name: str) -> Level:
    """Of a folder that is known to be an installed one."""
    if name == "node_modules":
        return Level.NODE_MODULES
    return Level.SITE_PACKAGES if name in ("site-packages", ".eggs") else Level.ENVIRONMENT


def level_below(level: Level, name: str, inside: Mapping[str, Entry]) -> Level:
    """Of the folder `name`, which lies at `level` and holds `inside`."""
    if level is Level.ENVIRONMENT and "__init__.py" not in inside:
        return top_level(name)
    if level is Level.NODE_MODULES and (name.startswith("@") or name in _NODE_GROUPS):
        return Level.NODE_GROUP
    if level is Level.NODE_GROUP and name == "node_modules":
        return Level.NODE_MODULES
    if level is Level.SITE_PACKAGES and name == "bin":  # of `pip install --target`
        return Level.ENVIRONMENT
    if level in (Level.SITE_PACKAGES, Level.NAMESPACE) and name.isidentifier():
        return Level.NAMESPACE if all(entry.is_folder for entry in inside.values()) else Level.PACKAGE
    return Level.PACKAGE


def is_tools_own(level: Level, name: str, *, in_new_package: bool) -> bool:
    """Caches and a package manager's records, which are neither packages nor edits."""
    if name in ("__pycache__", ".git") or name.endswith(".pyc"):
        return True
    if level is Level.NODE_MODULES and name in (*_NODE_GROUPS, ".prisma"):  # the last is a generated package
        return False
    if level is Level.NODE_GROUP and name == "lock.yaml":
        return True
    return name.startswith(".") and not in_new_package


def extends_a_package(level: Level, name: str, entry: Entry, baseline: Mapping[str, Entry]) -> bool:
    """Whether something new, in a folder that held `baseline`, belongs to a package that was there already."""
    if level is Level.SITE_PACKAGES and (project := _project(name)):
        return project in map(_project, baseline)  # the record of another version
    if level is Level.NAMESPACE:
        return bool(baseline) and name == "__init__.py" and not entry.is_folder
    return level is Level.PACKAGE


def _project(name: str) -> str | None:
    if not name.endswith((".dist-info", ".egg-info")):
        return None
    return re.sub(r"[_.]+", "_", name.rpartition(".")[0].partition("-")[0]).lower()
