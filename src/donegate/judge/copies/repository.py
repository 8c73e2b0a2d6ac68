"""Give the copy a repository of its own, which reads the user's objects and shares nothing else."""

import glob
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from donegate.errors import DonegateError
from donegate.judge.copies.mirror import FOLDER, Entry, Kind, Plan

_LEADING_BACK = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_PREFIX"),
    *("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
_COPIED = ("index", "shallow", "info/exclude", "info/attributes", "info/sparse-checkout")
_OWN_SETTINGS = b"\n[core]\nbare = false\nworktree = ..\nfsmonitor = false\n[gc]\nauto = 0\n"


def without_git_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _LEADING_BACK}


def listed(top: str) -> tuple[list[str], list[str], list[str]]:
    """The tracked files, the untracked ones that are not ignored, and the submodules that are checked out."""
    staged = [line.split("\t", 1) for line in _paths(top, "--stage")]
    untracked = _paths(top, "--others", "--exclude-standard", "--exclude=node_modules", "--exclude=site-packages")
    submodules = {path for about, path in staged if about.startswith("160000") and os.path.exists(f"{top}/{path}/.git")}
    return [path for _, path in staged], [path for path in untracked if not path.endswith("/")], sorted(submodules)


def ignored(top: str) -> list[str]:
    """A folder that is ignored as a whole stands for its contents."""
    return _paths(top, "--others", "--ignored", "--exclude-standard", "--directory")


def own_git_folder(top: str) -> Plan:
    """With the user's HEAD, index, refs and settings, but not the stash, the hooks or the list of worktrees."""
    asked = [word for name in ("objects", "config", *_COPIED) for word in ("--git-path", name)]
    answers = os.fsdecode(_git(top, "rev-parse", *asked)).splitlines()
    objects, config, *copied = (os.path.realpath(os.path.join(top, answer)) for answer in answers)
    try:
        head = b"ref: " + _git(top, "symbolic-ref", "HEAD")
    except DonegateError:
        head = _git(top, "rev-parse", "HEAD")
    refs = _git(top, "for-each-ref", "--format=%(objectname) %(refname)").splitlines(keepends=True)
    settings = Path(config).read_bytes() + _OWN_SETTINGS
    if b"reftable" in settings:
        settings += b"[extensions]\nrefstorage = files\n"
    shared = {
        os.path.basename(path): path for path in glob.glob(f"{glob.escape(os.path.dirname(copied[0]))}/sharedindex.*")
    }
    sources = dict(zip(_COPIED, copied, strict=True)) | shared
    return {name: Entry.of(path, Kind.INSTALLED) for name, path in sources.items() if os.path.exists(path)} | {
        "HEAD": Entry.holding(head),
        "config": Entry.holding(settings, source=config),
        "refs": FOLDER,
        "packed-refs": Entry.holding(b"".join(line for line in refs if not line.endswith(b" refs/stash\n"))),
        "objects/info/alternates": Entry.holding(os.fsencode(objects)),
    }


def stage(copy: str, paths: list[str]) -> None:
    """For checks such as `ruff check $(git ls-files)`. If git can't do it, most checks run all the same."""
    gone = {path for path in paths if not os.path.islink(f"{copy}/{path}") and not os.path.isfile(f"{copy}/{path}")}
    for group, how in ((gone, "--force-remove"), (set(paths) - gone, "--add")):
        if names := b"".join(os.fsencode(path) + b"\0" for path in group):
            with suppress(DonegateError):
                _git(copy, "update-index", how, "--replace", "-z", "--stdin", stdin=names)


def _paths(top: str, *options: str) -> list[str]:
    return os.fsdecode(_git(top, "ls-files", "-z", *options)).split("\0")[:-1]


def _git(top: str, *arguments: str, stdin: bytes = b"") -> bytes:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", *arguments]
    env = without_git_variables(os.environ)
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=top, env=env, check=False)
    if done.returncode != 0:
        raise DonegateError(f"Can't copy {top}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
