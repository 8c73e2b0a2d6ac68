"""A task as a row of a dataset in SWE-bench's shape."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any

import anyio
from pydantic import BaseModel

from donegate.errors import InputError
from donegate.files import Text, read_records, validate
from donegate.grading.changes import Changes, digest
from donegate.grading.report import parse_eval_output
from donegate.grading.script import make_eval_script
from donegate.grading.tampering import Protection, dependency_findings
from donegate.sandboxes.protocol import Baseline, Recipe
from donegate.tasks.model import Task
from donegate.text import shorten, without_colour
from donegate.verdict import Finding, Verdict

_CHECK_TIMEOUT = 1800
_GRACE = 120  # for what the script does around the tests, which keep their own time
_LONGEST_LOG = 128 * 1024**2


class _TaskKeys(BaseModel):
    """What running a row takes, beyond grading it."""

    instance_id: Text
    problem_statement: Text
    setup: Text
    patch: str | None = None


@dataclass(frozen=True)
class RowVerifier:
    row: dict[str, Any]
    timeout: float

    async def verify(self, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
        findings = tuple(dependency_findings(changes))
        async with baseline.open(changes=changes) as copy:
            script = make_eval_script(self.row, copy.workdir, timeout=self.timeout).encode()
            done = await copy.run("bash -s", stdin=script, timeout=self.timeout + _GRACE, log=log)
        if log.stat().st_size > _LONGEST_LOG:
            return Verdict(0, f"The tests printed more than {_LONGEST_LOG >> 20} MiB.", findings)
        _, report = await anyio.to_thread.run_sync(parse_eval_output, self.row, log.read_bytes())
        findings += tuple(Finding(**finding) for finding in report["findings"])
        # The sandbox is alive, so a log that breaks off was broken off by the code under test.
        if report["score"] is None and (done.exit_code is None or done.exit_code > 128):
            return Verdict(0, "The tests hung, or killed the script that ran them.", findings)
        output = "" if report["resolved"] else shorten(without_colour(done.output), 6000)
        return Verdict(report["score"], report["reason"], findings, output)


def load(path: Path, check_timeout: float | None = None) -> Iterator[Task]:
    timeout = check_timeout or _CHECK_TIMEOUT
    for place, row in read_records(path):
        keys = validate(_TaskKeys, row, place)
        try:
            make_eval_script(row, "/")
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        yield Task(
            name=keys.instance_id,
            instruction=keys.problem_statement,
            recipe=Recipe(setup=keys.setup),
            source=path,
            digest=digest({}, json.dumps(row, sort_keys=True)),
            verifier=RowVerifier(row, timeout),
            protection=Protection(),
            check_timeout=timeout,
            solution=keys.patch and f"printf %s {quote(keys.patch)} | git apply -",
        )
