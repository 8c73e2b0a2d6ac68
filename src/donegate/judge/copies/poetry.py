"""Poetry keeps environments in a folder of its own, and names each after the path of its project."""

import base64
import glob
import hashlib
import os
import sys
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from donegate.judge.copies.mirror import Entry, Plan


def environments_of(project: str, env: Mapping[str, str]) -> list[str]:
    """Found as Poetry would, since to ask it takes seconds."""
    if not os.path.exists(f"{project}/poetry.lock"):
        return []
    return sorted(glob.glob(f"{glob.escape(_folder(project, env))}/*-{short_hash(project)}-py*"))


def moved_environments(
    projects: Iterable[str], checkouts: Sequence[str], home: str, env: Mapping[str, str], folder: str
) -> tuple[dict[str, str], Plan]:
    """The new place of each environment of these projects, and the file that says which are in use."""
    places: dict[str, str] = {}
    in_use = ""
    for project in projects:
        for source in (f"{checkout}/{project}" for checkout in checkouts):
            old, new = short_hash(source), short_hash(f"{home}/{project}")
            if found := environments_of(source, env):
                places |= {path: f"{folder}/{os.path.basename(path).replace(old, new)}" for path in found}
                with suppress(FileNotFoundError):
                    in_use = (in_use or Path(found[0]).with_name("envs.toml").read_text()).replace(old, new)
                break
    return places, {f"{folder}/envs.toml": Entry.holding(in_use.encode())}


def short_hash(path: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(os.path.normpath(path))).digest()).decode()[:8]


def _folder(project: str, env: Mapping[str, str]) -> str:
    home = env.get("HOME", "~")
    caches, configs = env.get("XDG_CACHE_HOME", f"{home}/.cache"), env.get("XDG_CONFIG_HOME", f"{home}/.config")
    if sys.platform == "darwin":
        caches, configs = f"{home}/Library/Caches", f"{home}/Library/Application Support"
    cache, folder = f"{caches}/pypoetry", "{cache-dir}/virtualenvs"
    for path in (f"{env.get('POETRY_CONFIG_DIR', f'{configs}/pypoetry')}/config.toml", f"{project}/poetry.toml"):
        with suppress(OSError, ValueError, AttributeError):
            settings = tomllib.loads(Path(path).read_text())
            cache, folder = settings.get("cache-dir", cache), settings.get("virtualenvs", {}).get("path", folder)
    cache, folder = env.get("POETRY_CACHE_DIR", cache), env.get("POETRY_VIRTUALENVS_PATH", folder)
    return os.path.join(project, os.path.expanduser(str(folder).replace("{cache-dir}", str(cache))))
