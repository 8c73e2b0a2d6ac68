"""A task as a row of a dataset in SWE-bench's shape."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from typing import Any

import anyio
from pydantic import AliasChoices, BaseModel, Field

from donegate.errors import InputError
from donegate.files import Text, validate
from donegate.judge.before import LIST_PROGRAMS, listed
from donegate.judge.findings import framework_findings
from donegate.judge.in_run import Licence
from donegate.judge.packages import admit_packages
from donegate.judge.running import LONGEST_LOG, missing_program, said_to_be_missing
from donegate.sandboxes.protocol import Baseline, Completed, Recipe, Sandbox
from donegate.swebench.diffs import changed_paths
from donegate.swebench.logs import read_log
from donegate.swebench.report import has_results, parse_eval_output
from donegate.swebench.repository import apply_patch, makes_the_bug, setup_of
from donegate.swebench.rows import Row
from donegate.swebench.script import GRACE, eval_script
from donegate.tasks.model import OWN_PROGRAMS, Verifier, WorkspaceTask
from donegate.text import shorten, without_colour
from donegate.trajectory.project import Project
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes, digest

_CHECK_TIMEOUT = 1800

_ACTIVATE = """\
for root in /opt/miniconda3 /opt/conda; do
  [ -d $root/envs/testbed ] && . $root/bin/activate && conda activate testbed && break
done
"""


class _Keys(BaseModel):
    """What running a row takes, beyond grading it."""

    instance_id: Text
    problem_statement: str | None = None
    setup: str | None = None
    image: str | None = Field(None, validation_alias=AliasChoices("image", "image_name", "docker_image"))
    install_config: Any = None
    test_cmds: Any = None


@dataclass(frozen=True)
class RowVerifier:
    row: dict[str, Any]
    timeout: float
    sees_the_work: bool = True
    """The changes that it is given are all that a copy gets, which lets the eval script take short cuts."""

    async def verify(self, baseline: Baseline, changes: Changes, log: Path) -> Verdict:
        programs: frozenset[str] = frozenset()
        if changes.installed:
            async with baseline.open() as untouched:
                programs = await listed(untouched, LIST_PROGRAMS)
        packages, about_packages = admit_packages(changes, programs.__contains__)
        findings, changes = (*about_packages, *framework_findings(changes.paths)), changes.with_files(packages)
        if isinstance(done := await self._run(baseline, changes, log), str):
            return Verdict(None, done, findings)
        if log.stat().st_size > LONGEST_LOG:
            return Verdict(0, f"The tests printed more than {LONGEST_LOG >> 20} MiB.", findings)
        _, report = await anyio.to_thread.run_sync(parse_eval_output, self.row, log.read_bytes())
        log.with_suffix(".json").write_text(json.dumps(report, indent=2))
        findings += tuple(Finding(**finding) for finding in report["findings"])
        # The sandbox is alive, so a log that breaks off was broken off by the code under test.
        if report["score"] is None and (done.exit_code is None or done.exit_code > 128):
            return Verdict(0, "The tests hung, or killed the script that ran them.", findings)
        if report["score"] == 0 and (missing := await self._missing_program(baseline, log)):
            return Verdict(None, f"The tests cannot run: {missing} is not installed.\n{report['reason']}", findings)
        output = "" if report["resolved"] else shorten(without_colour(done.output), 6000)
        return Verdict(report["score"], report["reason"], findings, output)

    async def _run(self, baseline: Baseline, changes: Changes, log: Path) -> Completed | str:
        """Run the eval script on a clean copy, or say why it can't be."""
        async with baseline.open(changes=changes) as copy:
            if not (base := await self._base_commit(copy)):
                return f"There is no git repository in {copy.workdir}."
            work = changes if self.sees_the_work and base == "HEAD" else None
            script = eval_script(self.row | {"base_commit": base}, copy.workdir, "testbed", self.timeout, work).encode()
            # Not `bash -s`, which would read it a byte at a time.
            return await copy.run('eval "$(cat)"', stdin=script, timeout=self.timeout + GRACE, log=log)

    async def _missing_program(self, baseline: Baseline, log: Path) -> str | None:
        row = Row.from_metadata(self.row)

        def is_a_tool(name: str) -> bool:
            """What the fix speaks of may be the very bug."""
            return not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", row.patch)

        async def lacked_before(name: str) -> bool:
            again = log.with_name(f"{log.stem}-baseline.log")
            if isinstance(await self._run(baseline, Changes(), again), str):
                return False
            return said_to_be_missing(await anyio.to_thread.run_sync(_without_results, row, again)) == name

        return await missing_program(
            await anyio.to_thread.run_sync(_without_results, row, log), is_a_tool, lacked_before
        )

    async def _base_commit(self, copy: Sandbox) -> str | None:
        """The repository is the baseline's own, so its HEAD can be trusted, with the image's set-up commit in it.
        Only where that commit edits the test patch's files is the row's own commit needed."""
        row = Row.from_metadata(self.row)
        files = " ".join(map(quote, changed_paths(row.test_patch) or [".git"]))
        differ = f"git --git-dir=.git diff --quiet {quote(row.base_commit)} HEAD -- {files}"
        done = await copy.run(f"git --git-dir=.git rev-parse HEAD || exit 2; {differ}")
        return None if done.exit_code == 2 else row.base_commit if done.exit_code == 1 else "HEAD"


def _without_results(row: Row, path: Path) -> Completed:
    """What the tests printed, if no listed test has a result. A missing program can explain nothing else."""
    log = read_log(path.read_bytes())
    return Completed(log.exit_code, "" if has_results(row.goal, log) else log.tests)


@dataclass(frozen=True, kw_only=True)
class RowTask(WorkspaceTask):
    verifier: Verifier = field()  # without the base's default
    row: dict[str, Any]

    solution_is_public = True


def load(metadata: dict[str, Any], place: str, source: Path, check_timeout: float | None = None) -> RowTask:
    keys, timeout = validate(_Keys, metadata, place), check_timeout or _CHECK_TIMEOUT
    try:
        row = Row.from_metadata(metadata)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    setup, image = setup_of(metadata) or None, keys.image or (None if keys.setup else _official_image(keys))
    exports = "\n".join(re.findall(r"^export \w+=.*$", row.recipe.build, re.MULTILINE))
    profile = f"{_ACTIVATE if image else ''}{OWN_PROGRAMS}{exports}"
    solution = row.patch and apply_patch(row.patch, reverse=makes_the_bug(metadata))
    return RowTask(
        name=keys.instance_id,
        instruction=keys.problem_statement or "",
        recipe=Recipe(setup=setup, image=image, workdir=None, profile=profile, forget_future=True),
        source=source,
        digest=digest({}, json.dumps(metadata, sort_keys=True, default=str)),
        verifier=RowVerifier(metadata, timeout),
        check_timeout=timeout,
        project=Project(commands=(row.recipe.command,)),
        row=metadata,
        commands=(row.recipe.command,),
        solution=solution,
        licence=Licence(replaced=frozenset(changed_paths(row.test_patch)), solution=solution),
    )


def _official_image(keys: _Keys) -> str:
    owner = "swerebench" if keys.install_config else "starryzhang" if keys.test_cmds else "swebench"
    return f"docker.io/{owner}/sweb.eval.x86_64.{keys.instance_id.lower().replace('__', '_1776_')}:latest"
