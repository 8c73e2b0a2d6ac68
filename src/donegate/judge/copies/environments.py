"""Find the installed environments that checks use: in a checkout, in its main checkout, and outside both."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from donegate.judge.copies import poetry
from donegate.judge.copies.moves import Moves
from donegate.work.changes import parents

NODE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
_LOCK_FILES = ("package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb")
_INSTALL_RECORDS = ("*.pth", "*.egg-link", "*.dist-info/direct_url.json")


def listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def is_environment(folder: str) -> bool:
    if os.path.basename(folder) == "node_modules":
        with suppress(OSError), os.scandir(folder) as inside:
            return any(found.name not in NODE_CACHES for found in inside)
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.exists(f"{folder}/conda-meta")


def lacks_environment(top: Path, lender: Path) -> bool:
    """Whether checks in a worktree need an environment of its main checkout. It looks two folders down."""
    own, main = os.path.realpath(top), os.path.realpath(lender)

    def below(folder: str) -> list[str]:
        found = (each for each in listing(f"{own}/{folder}") if each.is_dir(follow_symlinks=False))
        paths = (os.path.join(folder, each.name) for each in found if not each.name.startswith("."))
        return [path for path in paths if not is_environment(f"{own}/{path}")]

    def has_poetrys(checkout: str, folder: str) -> bool:
        return bool(poetry.environments_of(f"{checkout}/{folder}", os.environ))

    near = below("")
    return (
        any(lent(own, main, ["", *near, *(path for folder in near for path in below(folder))]))
        or any(has_poetrys(main, folder) and not has_poetrys(own, folder) for folder in ("", *near))
        # Checks would run with it, but on the source of the main checkout.
        or bool(outside_environments(os.environ, Moves({main: own, own: own}), (), ""))
    )


def lent(top: str, lender: str, folders: Iterable[str]) -> Iterator[str]:
    """The paths of the environments that only the lender has in these folders."""
    for folder in folders:
        for found in listing(f"{lender}/{folder}"):
            path = os.path.join(folder, found.name)
            if not found.is_dir() or not is_environment(found.path) or is_environment(f"{top}/{path}"):
                continue
            if found.name != "node_modules" or not _is_installed_from_above(top, folder):
                yield path


def _is_installed_from_above(top: str, folder: str) -> bool:
    """A package of a workspace may need no node_modules of its own, and the lender's would hide the right ones."""
    if not folder or any(os.path.exists(f"{top}/{folder}/{name}") for name in _LOCK_FILES):
        return False
    return any(is_environment(f"{top}/{above}/node_modules") for above in (*parents(folder), ""))


def outside_environments(env: Mapping[str, str], moves: Moves, taken: Collection[str], folder: str) -> dict[str, str]:
    """A place in `folder` for each active environment in which the checkout is installed, by each of its spellings."""
    named = [env.get(name, "") for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")]
    on_path = [os.path.dirname(path.rstrip("/")) for path in env.get("PATH", "").split(os.pathsep)]
    places = {}
    for path in filter(os.path.isabs, dict.fromkeys([*named, *on_path])):
        is_condas_base = os.path.exists(f"{path}/condabin")  # it holds all the others
        if (real := os.path.realpath(path)) not in taken and is_environment(real) and not is_condas_base:
            records = (file for name in _INSTALL_RECORDS for file in Path(real).glob(f"lib/*/site-packages/{name}"))
            texts = (os.fsdecode(file.read_bytes()) for file in records if os.access(file, os.R_OK))
            if moves.path(real) != real or any(moves.text(text) != text for text in texts):
                places[real] = places[os.path.normpath(path)] = f"{folder}/{poetry.short_hash(real)}"
    return places
