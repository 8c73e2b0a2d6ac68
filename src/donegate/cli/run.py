"""`donegate run`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from donegate.reports import terminal
from donegate.reports.as_json import write_json
from donegate.runs.folder import Run
from donegate.runs.result import Result
from donegate.runs.runner import Runner
from donegate.runs.settings import Settings
from donegate.text import counted


def run(
    *tasks: str,
    agent: str,
    out: Path | None = None,
    jobs: int | None = None,
    json: bool = False,
    settings: Annotated[Settings | None, Parameter(name="*")] = None,
) -> int:
    """Run an agent on tasks, and grade its work.

    Parameters
    ----------
    tasks
        Task folders, folders of them, files of dataset rows, or a built-in SUITE or SUITE/TASK.
    agent
        builtin, command:CMD, python:MODULE:NAME, script, script:FILE, reference or noop.
    out
        The run's folder; by default a new one under donegate-runs. The same command again resumes it.
    jobs
        Trials at a time. By default one for each processor, and at most 4.
    json
        Print the summary and every trial as one JSON object.
    """
    # A user's own agent may print, and standard output is for the result alone.
    with redirect_stdout(sys.stderr), Runner.open(tasks, agent, settings or Settings(), out, jobs) as runner:
        work(runner)
    if json:
        write_json(runner.run, sys.stdout)
    else:
        _show(runner.run)
    return runner.run.summary.exit_code


def work(runner: Runner) -> None:
    console = Console(stderr=True, soft_wrap=True)
    total = len(runner.run.manifest.tasks) * runner.settings.trials
    finished = total - len(runner.pending)
    console.print(terminal.heading(runner.run))
    if finished:
        console.print(f"Resuming: {finished} of {counted(total, 'trial')} had finished.")
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=total, completed=finished)

        def on_result(result: Result) -> None:
            console.print(terminal.trial_line(result))
            progress.advance(bar)

        try:
            runner.work(on_result)
        except (KeyboardInterrupt, OSError):
            again = f"Finished trials are kept. To go on, repeat the command with --out {runner.run.path}"
            console.print(terminal.plain(again))
            raise


def _show(run: Run) -> None:
    console, summary = Console(), run.summary
    if summary.trials == 1:
        console.print("", *terminal.story(run, run.trials[0]), sep="\n", soft_wrap=True)
    console.print(terminal.closing_table(run, summary))
    if summary.errors:
        console.print("Errors are outside the rates. The same command with the same --out tries them again.")
    if summary.oracle_feedback:
        console.print(
            "The hidden verifier spoke to the agent: only the first rate compares with a benchmark's."
        )
    console.print(terminal.plain(f"Results are in {run.path}"), soft_wrap=True)
