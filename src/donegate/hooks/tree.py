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


def without_git_variables() -> dict[str, str]:
    """Inside a git hook these are set, and would lead every git that we start to the user's index."""
    local = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    return {name: value for name, value in os.environ.items() if name not in local}


class Tree:
    def __init__(self, top: str, folder: str) -> None:
        self._top, self._folder = top, folder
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

    def head(self) -> str:
        try:
            return self.git("rev-parse", "--verify", "HEAD^{tree}").decode().strip()
        except DonegateError:  # there is no commit yet
            return self.git("mktree").decode().strip()

    def git(self, *arguments: str, stdin: bytes = b"", own: bool = True) -> bytes:
        command = ["git", "--no-optional-locks", *(word for one in _SETTINGS for word in ("-c", one)), *arguments]
        env = without_git_variables() | (self._own if own else {})
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=self._top, env=env, check=False)
        if done.returncode != 0:
            raise DonegateError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def _begin(self) -> None:
        import shutil

        places = self.git("rev-parse", "--git-path", "index", "--git-path", "objects", own=False).splitlines()
        index, objects = (os.path.join(self._top, os.fsdecode(place)) for place in places)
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
        """A tree holds only their commits."""
        if not os.path.exists(f"{self._top}/.gitmodules"):
            return ""
        edits = self.git("submodule", "--quiet", "foreach", "--recursive", _IN_SUBMODULES, own=False)
        return " " + self.git("hash-object", "--stdin", stdin=edits).decode().strip()

    def _path(self, path: bytes) -> bytes:
        return os.path.join(os.fsencode(self._top), path)
