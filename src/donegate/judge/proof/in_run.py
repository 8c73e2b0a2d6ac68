"""A proof in a run. Each tree is a fresh copy of the task's baseline."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from donegate.errors import CheckError, Outage, UnusableWork
from donegate.judge.before import Before
from donegate.judge.check import Check
from donegate.judge.in_run import Checks
from donegate.judge.proof.model import Overlay, Proof
from donegate.judge.proof.prove import prove
from donegate.judge.reach import builds_before
from donegate.judge.results import Result
from donegate.judge.running import run_check
from donegate.runners.roll_call import Case
from donegate.sandboxes.protocol import Baseline
from donegate.work.changes import Change, Changes, File


async def prove_in_a_run(checks: Checks, baseline: Baseline, changes: Changes, log: Path) -> Proof:
    """An outage leaves the proof unknown, and the trial goes on."""
    work = Changes({path: change for path, change in changes.paths.items() if path not in changes.ignored})
    try:
        before = checks.before(baseline)
        ownership, (packages, _) = await checks.ownership(before), await checks.packages(before, changes)
        lab = _SandboxLab(before, changes.with_files(packages), log)

        def in_a_thread() -> Proof:
            results = {check: lab.run(check, {}, (), checks.timeout) for check in checks.due_for(changes)}
            return prove(work, ownership, results, lab, checks.timeout)

        # It waits for work that needs the common threads, so it must not take one of those.
        return await anyio.to_thread.run_sync(in_a_thread, limiter=anyio.CapacityLimiter(1))
    except Outage as outage:
        return Proof("unknown", doubt=str(outage))


@dataclass(frozen=True)
class _SandboxLab:
    before: Before
    submitted: Changes
    log: Path

    def run(self, check: Check, files: Overlay, only: Sequence[Case], timeout: float) -> Result:
        try:
            return anyio.from_thread.run(self._run, check, self._tree_with(files), only, timeout)
        except (Outage, UnusableWork) as error:
            raise CheckError(str(error)) from error

    def test_files(self) -> Mapping[str, File]:
        return anyio.from_thread.run(self.before.test_files)

    def _tree_with(self, files: Overlay) -> Changes:
        """The files count as the newest, so that nothing which the agent has built stands in for them."""
        paths = dict(self.submitted.paths)
        for path, file in files.items():
            paths[path] = Change(paths[path].before, file and replace(file, modified=time.time()))
        return replace(self.submitted, paths={path: one for path, one in paths.items() if one.before or one.after})

    async def _run(self, check: Check, tree: Changes, only: Sequence[Case], timeout: float) -> Result:
        reaches = (await self.before.survey()).reaches
        async with self.before.baseline.open(changes=tree) as copy:
            builders = builds_before(check, reaches)
            builds = [await run_check(copy, one, reaches[one], timeout, self.log) for one in builders]
            began = time.monotonic()
            run = await run_check(copy, check, reaches[check], timeout, self.log, only)
            result = Result.of(run, copy.workdir, time.monotonic() - began)
        return replace(result, build_failed=any(one.failure for one in builds))
