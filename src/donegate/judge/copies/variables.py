"""The environment variables for checks in a copy."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from donegate.judge.copies.contents import Contents
from donegate.judge.copies.moves import Moves
from donegate.judge.copies.repository import without_git_variables

_CARGO_FOLDERS = {"target-dir": "CARGO_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}


def variables(env: Mapping[str, str], moves: Moves, slot: str, top: str, contents: Contents) -> dict[str, str]:
    moved = {
        name: os.pathsep.join(map(moves.path, value.split(os.pathsep)))
        for name, value in without_git_variables(env).items()
    }
    moved["PYTHONPATH"] = os.pathsep.join(filter(None, [f"{slot}/python", moved.get("PYTHONPATH")]))
    moved["POETRY_VIRTUALENVS_PATH"] = f"{slot}/poetry"
    # Nothing may be written into a Python that was not copied.
    moved["PYTHONDONTWRITEBYTECODE"] = "1"
    if not (shutil.which("python3", path=moved.get("PATH")) or "").startswith(f"{slot}/"):
        moved["PIP_REQUIRE_VIRTUALENV"] = "1"
    if "UV_PROJECT_ENVIRONMENT" in env or any(not path.endswith("node_modules") for path in contents.environments):
        moved["UV_NO_SYNC"] = "1"
    settings = _cargo_settings(env, top, contents)
    for key, name in _CARGO_FOLDERS.items():
        is_in_env = name in env or f"CARGO_BUILD_{key.upper().replace('-', '_')}" in env
        if is_in_env or re.search(rf"^[^#\n]*\b{key}\s*=", settings, re.MULTILINE):
            moved[name] = f"{slot}.cargo"
    return moved


def _cargo_settings(env: Mapping[str, str], top: str, contents: Contents) -> str:
    """They may name a folder for builds that the user's checkout shares."""
    folders = [Path(env.get("CARGO_HOME") or f"{env.get('HOME', '')}/.cargo")]
    folders += [Path(top, path) for path in contents.named(".cargo")]
    folders += [above / ".cargo" for above in Path(top).parents]
    files = [folder / name for folder in folders for name in ("config", "config.toml")]
    return "\n".join(file.read_text(errors="replace") for file in files if os.path.isfile(file))
