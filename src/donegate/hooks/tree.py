"""Name the content of a checkout, with an index and objects of our own: the user's are only read.

So a commit changes nothing, and neither does `touch`, while a flag in the user's index hides nothing.
"""

import os
import subprocess

from donegate.errors import DonegateError
from donegate.work.folders import CACHE_NAMES, DEPENDENCY_NAMES

_LARGEST_KEPT = 1024**2  # of a larger file only the hash is needed
_SETTINGS = ("core.fsmonitor=false", "core.splitIndex=false", "core.hooksPath=/dev/null", "core.safecrlf=false")
_IN_SUBMODULES = "git diff-index -p HEAD; git ls-files -oz --exclude-standard | xargs -0 cksum /dev/null"


def top_of(folder: str) -> str | None:
    """The top folder of the repository that holds `folder`, found without starting git."""
    while not os.path.exists(os.path.join(folder, ".git")):
        folder, below = os.path.split(folder)
        if not below:
            return None
    return folder


def worktrees_beside(top: str) -> list[str]:
    """The top folders of all the repository's worktrees, with the main checkout first. Nor does this start git."""

    def target(folder: str, name: str) -> str:
        text = text_in(os.path.join(folder, name)) or ""
        path = os.fsdecode(text.encode("latin-1")).removeprefix("gitdir: ").rstrip("\r\n")
        return os.path.realpath(os.path.join(folder, path)) if path else ""

    own = target(top, ".git") or f"{top}/.git"
    common = target(own, "commondir") or own
    main = os.path.dirname(common) if os.path.basename(common) == ".git" else top
    names = sorted(os.listdir(f"{common}/worktrees")) if os.path.isdir(f"{common}/worktrees") else []
    links = [target(f"{common}/worktrees/{name}", "gitdir") for name in names]
    return list(dict.fromkeys([main, top, *(os.path.dirname(link) for link in links if os.path.exists(link))]))


def text_in(path: str, start: int = 0) -> str | None:
    """Byte for byte, so that it is decoded only if it is needed. None if there is no such file."""
    try:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read().decode("latin-1")
    except (OSError, ValueError):
        return None


def without_git_variables() -> dict[str, str]:
    """Inside a git hook these are set, and would lead every git that we start to the user's index."""
    local = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    return {name: value for name, value in os.environ.items() if name not in local}


class Worktree:
    def __init__(self, top: str, folder: str) -> None:
        self.top, self._folder = top, folder
        self._own = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": f"{folder}/objects"}

    def name(self, refresh: bool = False) -> str:
        """`refresh` takes in new file times, which keeps later calls quick."""
        known = f"{self._folder}/tree"
        if not os.path.exists(known):
            self._begin()
        skipped = [f"--exclude={name}" for name in (*CACHE_NAMES, *DEPENDENCY_NAMES)]
        if refresh:
            self.git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        listed = self.git("ls-files", "-z", "--modified", "--others", "--exclude-standard", *skipped)
        paths = [path for path in dict.fromkeys(listed.split(b"\0")) if path and not path.endswith(b"/")]
        if paths or not os.path.exists(known):
            self._take_in(paths, known)
        with open(known) as file:
            return file.read() + self._submodules()

    def tree_of(self, commit: str) -> str:
        try:
            return self.git("rev-parse", "--verify", f"{commit}^{{tree}}").decode().strip()
        except DonegateError:  # there is no commit yet
            return self.git("mktree").decode().strip()

    def moves(self) -> int:
        """How often HEAD has moved, by its log."""
        return int(self.git("rev-list", "--walk-reflogs", "--count", "--ignore-missing", "HEAD", "--"))

    def files_under(self, folder: str) -> frozenset[str]:
        """As of the last `name`, and relative to `folder`."""
        return frozenset(os.fsdecode(self.git("-C", folder, "ls-files", "-z")).split("\0")[:-1])

    def git(self, *arguments: str, stdin: bytes = b"", own: bool = True) -> bytes:
        command = ["git", "--no-optional-locks", *(word for one in _SETTINGS for word in ("-c", one)), *arguments]
        env = without_git_variables() | (self._own if own else {})
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=self.top, env=env, check=False)
        if done.returncode != 0:
            raise DonegateError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def _begin(self) -> None:
        import shutil

        places = self.git("rev-parse", "--git-path", "index", "--git-path", "objects", own=False).splitlines()
        index, objects = (os.path.join(self.top, os.fsdecode(place)) for place in places)
        if os.path.exists(lock := f"{self._folder}/index.lock"):
            os.unlink(lock)
        os.makedirs(f"{self._folder}/objects/info", exist_ok=True)
        with open(f"{self._folder}/objects/info/alternates", "wb") as file:
            file.write(os.fsencode(objects))
        if os.path.exists(index):
            shutil.copy2(index, f"{self._folder}/index")  # with its time, by which git knows what to read again
            flagged = [line[2:] for line in self.git("ls-files", "-zv").split(b"\0") if line[:1] in (b"h", b"s", b"S")]
            present = b"\0".join(path for path in flagged if os.path.lexists(self._path(path)))
            for flag in ("--no-assume-unchanged", "--no-skip-worktree") if present else ():
                self.git("update-index", "-z", flag, "--stdin", stdin=present + b"\0")

    def _take_in(self, paths: list[bytes], known: str) -> None:
        if os.path.exists(known):
            os.unlink(known)  # if we are killed now, the next call begins anew
        large = {p for p in paths if os.path.isfile(self._path(p)) and os.path.getsize(self._path(p)) > _LARGEST_KEPT}
        for group, how in (([p for p in paths if p not in large], []), (sorted(large), ["--info-only"])):
            if names := b"".join(path + b"\0" for path in group):
                self.git("update-index", "-z", "--add", "--remove", "--replace", *how, "--stdin", stdin=names)
        tree = self.git("write-tree", "--missing-ok").strip()
        with open(known, "wb") as file:
            file.write(tree)

    def _submodules(self) -> str:
        """A tree holds only their commits, so this stands for the edits in them."""
        if not os.path.exists(f"{self.top}/.gitmodules"):
            return ""
        edits = self.git("submodule", "--quiet", "foreach", "--recursive", _IN_SUBMODULES, own=False)
        if all(line.endswith(b" /dev/null") for line in edits.splitlines()):
            return ""
        return " " + self.git("hash-object", "--stdin", stdin=edits).decode().strip()

    def _path(self, path: bytes) -> bytes:
        return os.path.join(os.fsencode(self.top), path)
