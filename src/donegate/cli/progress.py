"""Do a run's trials, and show on standard error how they go."""

import sys
from collections.abc import Mapping

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from donegate.reports import terminal
from donegate.reports.as_json import write_json
from donegate.runs.folder import Run
from donegate.runs.result import Result
from donegate.runs.runner import Runner
from donegate.text import counted, some_of


def work(runner: Runner) -> None:
    console = Console(stderr=True, soft_wrap=True)
    total = len(runner.run.manifest.tasks) * runner.settings.trials
    finished = total - len(runner.pending)
    console.print(terminal.heading(runner.run))
    withheld = dict.fromkeys(one.name for one, _ in runner.pending if one.gate == "none" and one.side_effects)
    if runner.settings.done_gate and withheld:
        why = "since checking would disturb the work (see --done-gate-side-effects)"
        console.print(terminal.plain(f"Not gated, {why}: {some_of(list(withheld))}"))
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
    if runner.halted:
        again = f"The run stopped, since every trial would end so. To go on, repeat it with --out {runner.run.path}"
        console.print(terminal.plain(again))


def conclude(run: Run, as_json: bool, more: Mapping[str, object] | None = None) -> int:
    """Print the result, and give the exit code."""
    if as_json:
        write_json(run, sys.stdout, more)
    else:
        _show(run)
    return run.summary.exit_code


def _show(run: Run) -> None:
    console, summary = Console(), run.summary
    if summary.trials == 1:
        console.print("", *terminal.story(run, run.trials[0]), sep="\n", soft_wrap=True)
    console.print(terminal.closing_table(run, summary))
    if run.manifest.settings["done_gate"] and summary.gated_trials < summary.trials - summary.errors:
        lift = "" if summary.gate_lift is None else f" Over those, its lift is {summary.gate_lift * 100:+.0f} points."
        console.print(f"The gate could judge {summary.gated_trials} of the trials.{lift}")
    if summary.errors:
        console.print("Errors are outside the rates. The same command with the same --out tries them again.")
    if summary.oracle_feedback:
        console.print("The hidden verifier spoke to the agent: only the first rate compares with a benchmark's.")
    console.print(terminal.plain(f"Results are in {run.path}"), soft_wrap=True)
