"""How to tell the folders of a workspace that hold no work of the agent's own: caches, and installed packages."""

import re
from collections.abc import Callable, Collection

CACHE_NAMES = (".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis")
DEPENDENCY_NAMES = (".venv", "node_modules", "site-packages", ".tox", ".nox", ".eggs")
CACHE_TAG = "CACHEDIR.TAG"

_BYTECODE = re.compile(r"\.(py[co](\.\d+)?|nb[ic])$")  # also while it is being written, and numba's
_HYPOTHESIS = {"examples", "constants", "unicode_data", "patches", "observed", "tmp", "eval_source", ".gitignore"}


def is_cache(name: str, inside: Collection[str]) -> bool:
    """Whether a folder is a known tool's cache. `inside` holds the names in it, since its own name proves nothing."""
    if name == "__pycache__":
        return all(map(_BYTECODE.search, inside))
    if name == ".hypothesis":
        return _HYPOTHESIS.issuperset(inside)
    if name in CACHE_NAMES:
        return CACHE_TAG in inside or ".gitignore" in inside or {"v", "README.md"}.issuperset(inside)
    if name.endswith(".egg-info"):
        return "PKG-INFO" in inside or "entry_points.txt" in inside
    return CACHE_TAG in inside and ".rustc_info.json" in inside


def is_installed(name: str, inside: Collection[str], names_in: Callable[[str], Collection[str]]) -> bool:
    """Whether a package manager fills a folder. `names_in` gives the names in one of its subfolders."""
    if name in (".tox", ".nox"):
        return any(_is_environment(names_in(child)) for child in inside)
    if name == ".eggs":
        return any(child.endswith(".egg") for child in inside)
    is_on_the_path = name == ".venv" and "bin" in inside  # whatever else it holds, checks would run its programs
    return name in ("node_modules", "site-packages") or is_on_the_path or _is_environment(inside)


def _is_environment(inside: Collection[str]) -> bool:
    return "pyvenv.cfg" in inside or "conda-meta" in inside
