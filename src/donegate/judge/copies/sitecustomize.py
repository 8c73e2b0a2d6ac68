# Runs at the start of each Python in a copy, from 2.7 on. So it has no annotations and no f-strings.
# mypy: ignore-errors
"""Lead editable installs to the copy, in a Python that was not copied itself: pyenv's, pipx's or the system's."""

import os
import sys

PLACES = {}  # filled in for each copy
FOLDER = os.path.dirname(os.path.abspath(__file__))


def moved(path):
    real = os.path.realpath(path) + "/" if os.path.isabs(path) else ""
    for old in sorted(PLACES, key=len, reverse=True):
        own = [os.path.realpath(prefix) + "/" for prefix in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))]
        is_pythons_own = any(real.startswith(prefix) and len(prefix) > len(old) + 1 for prefix in own)
        if real.startswith(old + "/") and not is_pythons_own:
            return PLACES[old] + real[len(old) : -1]
    return path


def move_editable_installs():
    sys.path[:] = [moved(entry) for entry in sys.path]
    tables = [getattr(finder, "_redirections", {}) for finder in sys.meta_path]  # of hatchling and PDM
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # of setuptools
            tables += [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
    for table in tables:
        for name, place in list(table.items()):
            table[name] = [moved(one) for one in place] if isinstance(place, list) else moved(place)


def run_the_hidden_sitecustomize():
    ours = sys.modules.pop("sitecustomize")
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


move_editable_installs()
run_the_hidden_sitecustomize()
