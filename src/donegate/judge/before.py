"""What the judge knows of a task without an agent's work: its files, its tests' results, and its reference solution.

Each is found out when it is first needed, and then kept.
"""

import os
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from pydantic import TypeAdapter

from donegate.errors import UnusableWork
from donegate.files import write_atomically
from donegate.judge import table
from donegate.judge.check import Check
from donegate.judge.includes import included_by
from donegate.judge.reach import Reach
from donegate.judge.running import CheckRun, run_check, said_to_be_missing
from donegate.runners.roll_call import RollCall
from donegate.sandboxes.cache import Entry, exclusively
from donegate.sandboxes.host import setup_access
from donegate.sandboxes.protocol import Baseline, Sandbox
from donegate.sandboxes.renames import REFUSAL
from donegate.sandboxes.setups import SETUP_TIMEOUT
from donegate.sandboxes.shell import allow_renames
from donegate.text import some_of
from donegate.verdict import JUDGE_VERSION
from donegate.work.changes import Changes, File, digest
from donegate.work.folders import CACHE_NAMES, DEPENDENCY_NAMES

Answer = TypeVar("Answer")
RollCalls = dict[Check, RollCall | None]

_SKIPPED = " -o ".join(f"-name {name}" for name in CACHE_NAMES + DEPENDENCY_NAMES)
LIST_FILES = rf"find . -xdev \( {_SKIPPED} \) -prune -o ! -type d -print0 2>/dev/null"
LIST_PROGRAMS = (
    r"compgen -c | tr '\n' '\0'; cd node_modules 2>/dev/null && printf 'npm:%s\0' * @*/*"  # as `packages.py` asks
)
_KEPT_FOR = 24 * 3600  # the host's programs and libraries can change under a baseline


@dataclass(frozen=True)
class Survey:
    files: frozenset[str]
    reaches: Mapping[Check, Reach]
    included: frozenset[str]
    """Files that the runners' configuration extends or loads."""


@dataclass(frozen=True)
class Before:
    baseline: Baseline
    checks: tuple[Check, ...]
    hidden: Mapping[str, File]
    """Laid over every tree."""
    timeout: float
    solution: str | None
    key: str

    @staticmethod
    def of(
        baseline: Baseline, checks: tuple[Check, ...], hidden: Mapping[str, File], timeout: float, solution: str | None
    ) -> "Before":
        commands = [(check.command, check.report) for check in checks]
        key = digest(hidden, baseline.key, commands, timeout, os.environ.get("PATH"), JUDGE_VERSION)[:32]
        return Before(baseline, checks, hidden, timeout, solution, key)

    async def run(self, changes: Changes, checks: Sequence[Check], log: Path | None = None) -> list[CheckRun]:
        """The checks in order, on one fresh copy with these changes."""
        runs = await self._run(changes, checks, log, with_renames=False)
        if any(run.failure and REFUSAL.search(run.done.output) for run in runs):
            return await self._run(changes, checks, log, with_renames=True)
        return runs

    async def _run(
        self, changes: Changes, checks: Sequence[Check], log: Path | None, *, with_renames: bool
    ) -> list[CheckRun]:
        surveyed = (await self.survey()).reaches
        async with self.baseline.open(changes=changes.with_files(self.hidden)) as copy:
            if with_renames:
                await allow_renames(copy)
            reaches = [
                surveyed[check]
                if surveyed[check].files.keys().isdisjoint(changes.paths)
                else await Reach.in_sandbox(check.command, copy)
                for check in checks
            ]
            return [await run_check(copy, *pair, self.timeout, log) for pair in zip(checks, reaches, strict=True)]

    async def survey(self) -> Survey:
        async def look(copy: Sandbox) -> Survey:
            reaches = {check: await Reach.in_sandbox(check.command, copy) for check in self.checks}
            files = await listed(copy, LIST_FILES)
            return Survey(files, reaches, await included_by(Reach.together(reaches.values()), files, copy.read))

        return await self._in_a_copy(("survey", self.checks), look)

    async def programs(self) -> frozenset[str]:
        return await self._in_a_copy("programs", lambda copy: listed(copy, LIST_PROGRAMS))

    async def test_files(self, paths: frozenset[str] | None = None) -> dict[str, File]:
        """These files of the baseline, or else all that are tests by their names."""
        files = (await self.survey()).files
        chosen = (
            files & paths if paths else (p for p in files if re.search(table.TESTS, p) and re.search(table.CODE, p))
        )

        async def read(copy: Sandbox) -> dict[str, File]:
            found = {}
            for path in chosen:
                with suppress(FileNotFoundError):
                    found[path] = File(await copy.read(path))
            return found

        return await self._in_a_copy(("test files", paths), read)

    async def roll_calls(self) -> RollCalls:
        """They are kept in the cache too, for other processes and later runs."""
        return dict(zip_longest(self.checks, await self._once("roll calls", self._cached_roll_calls)))

    async def second_run(self) -> dict[Check, CheckRun]:
        """Never from the cache. It confirms what would count against the work, or excuse it."""
        return dict(zip(self.checks, await self._once("second run", lambda: self._try(Changes())), strict=False))

    async def reference(self) -> Changes | None:
        """What the reference solution changes. Like the setup it is the author's code, and may install things."""

        async def solve() -> Changes | None:
            with suppress(UnusableWork):
                async with self.baseline.open(setup_access()) as copy:
                    await allow_renames(copy)
                    await copy.run(self.solution or "", timeout=SETUP_TIMEOUT)
                    return await copy.changes()
            return None

        return await self._once(self.solution, solve, self.baseline.key) if self.solution else None

    async def reference_runs(self) -> dict[Check, CheckRun]:
        if (changes := await self.reference()) is None:
            return {}
        runs = await self._once((self.solution, "run"), lambda: self._try(changes.with_files(changes.installed)))
        return dict(zip(self.checks, runs, strict=False))

    async def _cached_roll_calls(self) -> list[RollCall | None]:
        file, stored = Entry("roll_call", f"{self.key}.json").path, _stored()
        async with exclusively(self.key, some_of([check.run for check in self.checks], 3)):
            if "roll calls" in (known := _answers(self.key)):  # another trial has found them meanwhile
                return list(known["roll calls"])
            with suppress(OSError, ValueError):
                if file.stat().st_mtime > time.time() - _KEPT_FOR:
                    return stored.validate_json(file.read_bytes())
            runs = await self._try(Changes())
            roll_calls = [None if run.goes_by_exit_code else run.roll_call for run in runs]
            known["roll calls"] = roll_calls
            if runs and not any(run.done.timed_out or said_to_be_missing(run.done) for run in runs):
                with suppress(OSError, ValueError):  # then the next process runs the checks again
                    file.parent.mkdir(exist_ok=True)
                    write_atomically(file, stored.dump_json(roll_calls).decode())
            return roll_calls

    async def _try(self, changes: Changes) -> list[CheckRun]:
        """Nothing if the checks pass a limit, which may be the very bug."""
        with suppress(UnusableWork):
            return await self.run(changes, self.checks)
        return []

    async def _in_a_copy(self, question: object, find: Callable[[Sandbox], Awaitable[Answer]]) -> Answer:
        async def look() -> Answer:
            async with self.baseline.open(changes=Changes().with_files(self.hidden)) as copy:
                return await find(copy)

        return await self._once(question, look)

    async def _once(self, question: object, find: Callable[[], Awaitable[Answer]], about: str = "") -> Answer:
        known = _answers(about or self.key)
        if question not in known:
            known[question] = await find()
        answer: Answer = known[question]
        return answer


@dataclass(frozen=True)
class BeforeOne:
    """The same for one check, as `Attendance` asks for it."""

    before: Before
    check: Check

    async def roll_call(self) -> RollCall | None:
        return (await self.before.roll_calls())[self.check]

    async def second_roll_call(self) -> RollCall | None:
        return run.roll_call if (run := (await self.before.second_run()).get(self.check)) else None

    async def reference_run(self) -> CheckRun | None:
        return (await self.before.reference_runs()).get(self.check)

    async def files(self) -> frozenset[str]:
        return (await self.before.survey()).files

    async def test_files(self, paths: frozenset[str] | None) -> dict[str, File]:
        return await self.before.test_files(paths)


@lru_cache(maxsize=64)
def _answers(key: str) -> dict[object, Any]:
    return {}


@lru_cache
def _stored() -> TypeAdapter[list[RollCall | None]]:
    return TypeAdapter(list[RollCall | None])


async def listed(sandbox: Sandbox, command: str) -> frozenset[str]:
    """The names that a command prints with a null byte after each, however many they are."""
    with NamedTemporaryFile(prefix="donegate-") as file:
        await sandbox.run(command, log=Path(file.name))
        return frozenset(os.fsdecode(name).removeprefix("./") for name in file.read().split(b"\0")[:-1])
