"""Judge work on a dataset row: run the eval script on a clean copy, and make sure that a 0 is the work's doing."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote
from typing import Any

import anyio

from donegate.errors import CheckError, UnusableWork
from donegate.judge.before import LIST_PROGRAMS, listed
from donegate.judge.findings import framework_findings
from donegate.judge.packages import admit_packages
from donegate.judge.running import LONGEST_LOG, missing_program, said_to_be_missing
from donegate.sandboxes.heavy import off_the_loop
from donegate.sandboxes.protocol import Baseline, Completed, Sandbox
from donegate.sharing import Verdicts
from donegate.swebench.diffs import changed_paths
from donegate.swebench.logs import Log, read_log
from donegate.swebench.report import grade_log, has_results
from donegate.swebench.rows import Row
from donegate.swebench.script import GRACE, eval_script
from donegate.text import shorten, without_colour
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes, digest

_REFERENCES = Verdicts(size=10_000)


@dataclass(frozen=True)
class RowVerifier:
    keys: dict[str, Any]
    timeout: float
    solution: str
    """Bash that applies the reference fix, if the row has one."""
    sees_the_work: bool = True
    """The changes that it is given are all that a copy gets, which lets the eval script take short cuts."""

    async def verify(self, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
        programs: frozenset[str] = frozenset()
        if changes.installed:
            async with baseline.open() as untouched:
                programs = await listed(untouched, LIST_PROGRAMS)
        packages, about_packages = await off_the_loop(lambda: admit_packages(changes, programs.__contains__), changes)
        findings = await off_the_loop(lambda: (*about_packages, *framework_findings(changes.paths)), changes)
        row = Row.from_metadata(self.keys)
        try:
            ran, output = await self._run(row, baseline, changes.with_files(packages), log)
        except CheckError as error:
            return Verdict(None, str(error), findings)
        _, report = await anyio.to_thread.run_sync(grade_log, row.goal, ran)
        if report["score"] == 0:
            report = await self._with_a_second_look(row, baseline, ran, report, log)
        log.with_suffix(".json").write_text(json.dumps(report, indent=2))
        findings += tuple(Finding(**finding) for finding in report["findings"])
        output = "" if report["score"] in (1, None) else shorten(without_colour(output), 6000)
        failing = tuple(test for group in (report["test_status"] or {}).values() for test in group["failure"])
        return Verdict(report["score"], report["reason"], findings, output, failing)

    async def _with_a_second_look(
        self, row: Row, baseline: Baseline, ran: Log, report: dict[str, Any], log: Path
    ) -> dict[str, Any]:
        """One log can't show whose fault it is that no listed test has a result, or that the exit code is not 0."""
        if not row.goal.fail_to_pass and row.goal.eval_type != "exit_code":
            return report
        if not await anyio.to_thread.run_sync(has_results, row.goal, ran):
            if missing := await self._missing_program(row, baseline, ran, log):
                return report | {
                    "score": None,
                    "reason": f"The tests cannot run: {missing} is not installed.\n{report['reason']}",
                }
            if (reference := await self._reference(row, baseline, log)) and reference.score != 1:
                return report | {"score": None, "reason": f"The row's reference fails here too: {reference.reason}"}
        elif ran.exit_code:
            passes, but_for_the_code = await anyio.to_thread.run_sync(grade_log, row.goal, replace(ran, exit_code=0))
            if (
                passes
                and (reference := await self._reference(row, baseline, log))
                and reference.reason == report["reason"]
            ):
                return but_for_the_code
        return report

    async def _reference(self, row: Row, baseline: Baseline, log: Path) -> Verdict | None:
        """What the row's own fix scores, found once in a process. None if it has none that applies."""

        async def try_it() -> Verdict:
            async with baseline.open() as sandbox:
                if (await sandbox.run(self.solution, timeout=self.timeout + GRACE)).exit_code != 0:
                    raise UnusableWork("the reference does not apply")
                changes = await sandbox.changes()
            ran, _ = await self._run(row, baseline, changes, log.with_name(f"{log.stem}-reference.log"))
            _, report = await anyio.to_thread.run_sync(grade_log, row.goal, ran)
            return Verdict(report["score"], report["reason"])

        if not self.solution:
            return None
        try:
            return await _REFERENCES.get(digest({}, baseline.key, self.keys, self.timeout), try_it)
        except UnusableWork:
            return None

    async def _run(self, row: Row, baseline: Baseline, changes: Changes, log: Path) -> tuple[Log, str]:
        """Run the eval script on a clean copy. Gives its log as read, and the start and end of its output."""
        async with baseline.open(changes=changes) as copy:
            base = await _base_commit(row, copy)
            work = changes if self.sees_the_work and base == "HEAD" else None
            script = eval_script(replace(row, base_commit=base), copy.workdir, "testbed", self.timeout, work).encode()
            # Not `bash -s`, which would read it a byte at a time.
            done = await copy.run('eval "$(cat)"', stdin=script, timeout=self.timeout + GRACE, log=log)
        if log.stat().st_size > LONGEST_LOG:
            return Log(failure=f"The tests printed more than {LONGEST_LOG >> 20} MiB."), ""
        ran = await anyio.to_thread.run_sync(read_log, log.read_bytes())
        # The sandbox is alive, so a log that breaks off was broken off by the code under test.
        if ran.outage and (done.exit_code is None or done.exit_code > 128):
            return Log(failure="The tests hung, or killed the script that ran them.", findings=ran.findings), ""
        return ran, done.output

    async def _missing_program(self, row: Row, baseline: Baseline, ran: Log, log: Path) -> str | None:
        def is_a_tool(name: str) -> bool:
            """What the fix speaks of may be the very bug."""
            return not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", row.patch)

        async def lacked_before(name: str) -> bool:
            before, _ = await self._run(row, baseline, Changes(), log.with_name(f"{log.stem}-baseline.log"))
            said = said_to_be_missing(Completed(before.exit_code, before.tests))
            return said == name and not await anyio.to_thread.run_sync(has_results, row.goal, before)

        return await missing_program(Completed(ran.exit_code, ran.tests), is_a_tool, lacked_before)


async def _base_commit(row: Row, copy: Sandbox) -> str:
    """The repository is the baseline's own, so its HEAD can be trusted, with the image's set-up commit in it.
    Only where that commit edits the test patch's files is the row's own commit needed."""
    files = " ".join(map(quote, changed_paths(row.test_patch) or [".git"]))
    differ = f"git --git-dir=.git diff --quiet {quote(row.base_commit)} HEAD -- {files}"
    done = await copy.run(f"git --git-dir=.git rev-parse HEAD || exit 2; {differ}")
    if done.exit_code == 2:
        raise CheckError(f"There is no git repository in {copy.workdir}.")
    return row.base_commit if done.exit_code == 1 else "HEAD"
