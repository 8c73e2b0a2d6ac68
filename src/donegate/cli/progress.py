"""Do a run's trials, and show on standard error how they go."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from donegate.reports import terminal
from donegate.runs.result import Result
from donegate.runs.runner import Runner
from donegate.text import counted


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
    if runner.out_of_quota:
        again = f"The quota is used up, so the run stopped. To go on, repeat the command with --out {runner.run.path}"
        console.print(terminal.plain(again))
