"""The one way to run a check, and how it tells of a missing program."""

import posixpath
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import anyio

from donegate.judge.check import Check
from donegate.judge.reach import Reach
from donegate.runners import RUNNERS
from donegate.runners.recording import Recording
from donegate.runners.roll_call import Case, RollCall
from donegate.sandboxes.protocol import Completed, Sandbox
from donegate.sandboxes.shell import ShellSandbox
from donegate.text import counted, shorten, some_of, without_colour
from donegate.trajectory.interpret import hidden_failure
from donegate.trajectory.project import Project
from donegate.trajectory.shell.results import NO_TEST

Shell = Sandbox | ShellSandbox
"""A clean copy, or a shell in the user's own checkout."""

LONGEST_LOG = 128 * 1024**2
"""No roll call is taken from a longer one."""

_NOT_INSTALLED = re.compile(
    r"(?<![\w./+-])(?:\./)?(?P<program>[\w./+-]{1,200}): (?:(?:command )?not found|No such file or directory)$"
    r"|: No module named '?(?P<runner>pytest|mypy|ruff|tox|nox|coverage)'?$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class CheckRun:
    check: Check
    reach: Reach
    done: Completed
    failure: str = ""
    """How it failed, to follow its command in a sentence. Empty if it passed."""
    heard: RollCall | None = None
    """All that runners said in it."""
    roll_call: RollCall | None = None
    """As much of that as can be held against another run."""
    goes_by_exit_code: bool = False
    """The check expects tests to fail, or decides by itself what their failure means."""

    @property
    def failing(self) -> list[str]:
        """The names of its failed tests, and its complaints."""
        return numbered([*(case.name for case in self.heard.failed), *self.heard.complaints]) if self.heard else []

    def describe(self, names: Sequence[str] | None = None) -> str:
        failing = list(self.failing if names is None else names)
        return f"`{self.check.run}` {self.failure}{': ' + some_of(failing) if failing else '.'}"


async def run_check(
    sandbox: Shell, check: Check, reach: Reach, timeout: float, log: Path | None = None, only: Sequence[Case] = ()
) -> CheckRun:
    """With `only`, runners that can will leave out all other tests."""
    if reach.is_inverted:
        done, _ = await _run(sandbox, check.command, check, timeout, log)
        run = CheckRun(check, reach, done, goes_by_exit_code=True)
    else:
        run = await _recorded(sandbox, check, reach, timeout, log, only)
    if run.done.timed_out:
        return replace(run, failure=f"did not finish in {timeout:g} s")
    if run.done.exit_code != 0:
        return replace(run, failure=f"failed with exit code {run.done.exit_code}")
    return replace(run, failure=f"exited with 0, but {hidden}") if (hidden := _hidden_failure(run)) else run


async def _recorded(
    sandbox: Shell, check: Check, reach: Reach, timeout: float, log: Path | None, only: Sequence[Case]
) -> CheckRun:
    patterns = [posixpath.normpath(f"{check.cwd}/{pattern}") for pattern in check.report]
    runners = [runner.name for runner in RUNNERS.all()] if reach.is_unknown else reach.runners
    recording = Recording(runners, patterns, only)
    done, output = await _run(sandbox, recording.wrap(check.command), check, timeout, log)
    reports = b""
    if recording.path:
        with suppress(FileNotFoundError):
            reports = await sandbox.read(recording.path)
        await sandbox.run(recording.clean_up)

    def read() -> tuple[RollCall | None, RollCall | None]:
        heard = recording.read(output, reports, sandbox.workdir)
        # A part of a log would name other tests from one run to the next.
        is_partial = any(step.is_muffled for step in reach.steps if step.runner or step.is_unknown)
        return heard, recording.read("", reports, sandbox.workdir) if is_partial else heard

    heard, roll_call = await anyio.to_thread.run_sync(read)
    run = CheckRun(check, reach, replace(done, output=recording.shown(done.output)), "", heard, roll_call)
    is_weighed = any(step.is_weighed for step in reach.test_runs) or not (reach.test_runs or check.report)
    if done.exit_code == 0 and is_weighed and heard and heard.failed:
        return replace(run, goes_by_exit_code=True)
    return run


async def _run(sandbox: Shell, command: str, check: Check, timeout: float, log: Path | None) -> tuple[Completed, str]:
    """Also gives the whole output, of which a sandbox keeps only the start and the end."""
    if log is None:
        with NamedTemporaryFile(prefix="donegate-") as file:
            return await _run(sandbox, command, check, timeout, Path(file.name))
    with log.open("a+b", buffering=0) as opened:
        opened.write(f"$ {check.run}\n".encode())
        start = opened.tell()
        done = await sandbox.run(command, timeout=timeout, log=log)
        opened.seek(start)
        fits = log.stat().st_size - start <= LONGEST_LOG
        return done, opened.read().decode(errors="replace") if fits else ""


def _hidden_failure(run: CheckRun) -> str | None:
    """Why a check that exited with 0 has failed all the same: the code under test can set the exit code."""
    check, reach, roll_call = run.check, run.reach, run.roll_call
    if check.report and not run.goes_by_exit_code and not (roll_call and roll_call.cases) and not check.allow_no_tests:
        return f"it wrote no report with a test in it to {' or '.join(check.report)}"
    if (
        roll_call
        and not run.goes_by_exit_code
        and (reach.test_runs or check.report)
        and (roll_call.cases or roll_call.unnamed_passes)
    ):
        if roll_call.failed:
            return f"it reports {counted(len(roll_call.failed), 'failure')}"
        if not roll_call.passes and not check.allow_no_tests:
            return NO_TEST
        if not roll_call.finished and not roll_call.complaints:
            return "its tests did not run to their end"
        if all(step.runner is None or "test" in step.action.checks for step in reach.steps):
            return None
    files = {path: text for path, text in reach.files.items() if text is not None}
    return hidden_failure(check.command, run.done.output, Project(files), check.allow_no_tests)


def numbered(names: Iterable[str]) -> list[str]:
    """A second failure of the same name is another failure."""
    seen: Counter[str] = Counter()
    found = []
    for name in names:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def outputs(runs: Sequence[CheckRun], limit: int) -> str:
    share = limit // max(1, len(runs))
    return "\n".join(f"$ {run.check.run}\n{shorten(without_colour(run.done.output), share)}" for run in runs)


def said_to_be_missing(done: Completed) -> str | None:
    """The program that a command says it lacks."""
    ending = done.output[-2000:]
    if not (match := _NOT_INSTALLED.search(ending)):
        return None
    return match[match.lastgroup or 0] if match["runner"] or done.exit_code == 127 or "Error 127" in ending else None


async def missing_program(
    done: Completed, is_a_tool: Callable[[str], bool], lacked_before: Callable[[str], Awaitable[bool]]
) -> str | None:
    """A check that lacks a program says nothing about the work. Three things must hold for that.

    The output must say so. The program must be a tool of the check's, since any other may be the very bug, or what
    the agent was to write. And it must have been missing before the work too, since the work can print anything.
    """
    name = said_to_be_missing(done)
    return name if name and is_a_tool(name) and await lacked_before(name) else None
