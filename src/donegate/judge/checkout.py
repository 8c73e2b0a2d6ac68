"""A user's checkout as a place to run checks: on its own files, or on another tree in a copy."""

import hashlib
import math
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from donegate import interruptible
from donegate.errors import CheckError, DonegateError
from donegate.files import write_atomically
from donegate.judge.check import Check
from donegate.judge.copies import Copy, copy_of, lacks_environment
from donegate.judge.reach import Reach, builds_before
from donegate.judge.results import Result
from donegate.judge.running import CheckRun, run_check
from donegate.runners.roll_call import Case
from donegate.sandboxes.host_shell import TetheredShell
from donegate.verdict import JUDGE_VERSION
from donegate.work.changes import File

_HOLDS_FOR = 3600  # a tree says nothing of ignored files, such as installed packages
_LONGEST_READ = 2**22
_MOST_KEPT = 100


@dataclass(frozen=True)
class Tree:
    """A state of the project's files."""

    name: str
    """Results are kept under it."""
    files: Mapping[str, File | None] | None = None
    """Where it differs from the checkout. None stands for the checkout itself, which needs no copy."""
    obstacle: str = ""
    """Why it can't be made."""

    @property
    def again(self) -> "Tree":
        """For a second run, whose result is kept apart."""
        return replace(self, name=f"{self.name} again")


@dataclass(frozen=True)
class Checkout:
    top: Path
    folder: Path
    """The project's, at or under `top`. Paths are relative to it."""
    env: Mapping[str, str]
    timeout: float
    store: Path
    """A folder of our own for the copy and the results."""
    files: Callable[[], frozenset[str]] = frozenset
    """Lists those of the project that git does not ignore."""
    deadline: float = math.inf
    """On the monotonic clock."""
    main: Path | None = None
    """The repository's main checkout. A worktree that lacks its environment is run in a copy that borrows it."""
    gate: Sequence[Check] = ()
    """All the project's checks, in their order. One may build what a later one tests."""
    remembers_since: float = 0
    """Results that were kept before this time are not recalled."""

    def run(self, check: Check, tree: Tree, only: Sequence[Case] = (), timeout: float = math.inf) -> Result:
        """Raises CheckError if there is no time left for it, or no copy. `timeout` can only shorten the usual one."""
        if timeout < self.timeout:
            return replace(self, timeout=timeout).run(check, tree, only)
        if tree.files is None and not self._lender:
            return self._run_in(self.folder, self.env, check, only)
        project, files = self.folder.relative_to(self.top), tree.files or {}
        if tree.obstacle:
            raise CheckError(tree.obstacle)
        if lost := [path for path, file in files.items() if file and not file.has_data]:
            raise CheckError(f"the earlier {lost[0]} was not kept")
        from_the_top = {os.path.normpath(project / path): file for path, file in files.items()}
        try:
            with copy_of(self.top, self.store / "copy", from_the_top, self.env, self._lender) as copy:
                builds = [self._run_in_the_copy(copy, one) for one in builds_before(check, self.reaches)]
                result = self._run_in_the_copy(copy, check, only)
                return replace(result, lacked=copy.left_out, build_failed=any(one.failure for one in builds))
        except (DonegateError, OSError) as error:
            raise CheckError(str(error)) from error

    def once(self, check: Check, tree: Tree, only: Sequence[Case] = (), timeout: float = math.inf) -> Result:
        """As `run`, unless the answer is known."""
        name = " ".join([tree.name, *(case.name for case in only)])
        if (result := self.recall(check, name)) is None:
            result = self.run(check, tree, only, timeout)
            self.keep(check, name, None if result.timed_out and timeout < self.timeout else result)
        return result

    def recall(self, check: Check, name: str, seconds: float = _HOLDS_FOR) -> Result | None:
        with suppress(OSError, ValueError):
            if (file := self._file(check, name)).stat().st_mtime > max(time.time() - seconds, self.remembers_since):
                return _stored().validate_json(file.read_bytes())
        return None

    def keep(self, check: Check, name: str, result: Result | None) -> None:
        file = self._file(check, name)
        with suppress(OSError, ValueError):  # then it is found out again
            file.unlink(missing_ok=True)
            if result and not result.missing:
                file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(file, _stored().dump_json(result).decode())
                for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_MOST_KEPT]:
                    old.unlink()

    def read(self, path: str) -> bytes | None:
        return _read(self.folder / path)

    @cached_property
    def reaches(self) -> dict[Check, Reach]:
        return {check: Reach.of(check.command, self.read) for check in self.gate}

    @cached_property
    def _lender(self) -> Path | None:
        return self.main if self.main and self.main != self.top and lacks_environment(self.top, self.main) else None

    def _file(self, check: Check, name: str) -> Path:
        about = ascii((name, str(self.folder), check, self.timeout, JUDGE_VERSION))
        return self.store / "results" / f"{hashlib.sha256(about.encode()).hexdigest()[:32]}.json"

    def _run_in_the_copy(self, copy: Copy, check: Check, only: Sequence[Case] = ()) -> Result:
        moved = re.sub(rf"{re.escape(str(self.top))}(?![\w.-])", lambda _: str(copy.top), check.run)
        folder = copy.top / self.folder.relative_to(self.top)
        return self._run_in(folder, copy.env, check.model_copy(update={"run": moved}), only)

    def _run_in(self, folder: Path, env: Mapping[str, str], check: Check, only: Sequence[Case]) -> Result:
        reach, began = Reach.of(check.command, lambda path: _read(folder / path)), time.monotonic()
        left = self.deadline - began

        async def run_it() -> CheckRun:
            async with TetheredShell(str(folder), {**env, "PYTHONDONTWRITEBYTECODE": "1"}).running() as shell:
                return await run_check(shell, check, reach, min(self.timeout, left), only=only)

        run = interruptible.run(run_it) if left > 0 else None
        if run is None or (run.done.timed_out and left < self.timeout):
            raise CheckError("the hook's time ran out, and `donegate hook install` would give it more")
        return Result.of(run, str(folder), time.monotonic() - began)


def _read(file: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(_LONGEST_READ)
    return None


@lru_cache
def _stored() -> TypeAdapter[Result]:
    return TypeAdapter(Result)
