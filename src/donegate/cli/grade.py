"""`donegate grade`."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich.console import Console

from donegate.cli.progress import work
from donegate.errors import InputError
from donegate.reports import swebench
from donegate.reports.as_json import write_json
from donegate.reports.figures import Figures
from donegate.reports.terminal import plain
from donegate.reports.words import percent
from donegate.runs.executor import ExecutorName
from donegate.runs.folder import Run, new_folder_name
from donegate.runs.grade import Submission
from donegate.runs.scheduler import Scheduler
from donegate.runs.settings import SandboxSettings, Settings
from donegate.text import some_of

_PROBLEMS = {
    "empty_patch_ids": "Empty patch",
    "patch_not_applied_ids": "Patch does not apply",
    "error_ids": "Couldn't tell, and counted as unresolved; the same command with the same --out tries again",
    "missing_ids": "No prediction",
    "unknown_ids": "Not in the dataset, and not graded",
    "repeated_ids": "More than one prediction; the last was graded",
}


def grade(
    *,
    dataset: Annotated[str, Parameter(alias=("--dataset_name", "-d"))],
    predictions: Annotated[str, Parameter(alias=("--predictions_path", "-p"))],
    split: Annotated[str, Parameter(alias="-s")] = "test",
    instance_ids: Annotated[tuple[str, ...], Parameter(alias=("--instance_ids", "-i"), consume_multiple=True)] = (),
    out: Path | None = None,
    run_id: Annotated[str | None, Parameter(alias=("--run_id", "-id"))] = None,
    report_dir: Annotated[Path | None, Parameter(alias="--report_dir")] = None,
    jobs: Annotated[int | None, Parameter(alias="--max_workers")] = None,
    executor: ExecutorName = "local",
    ray_address: str | None = None,
    timeout: Annotated[float | None, Parameter(alias="-t")] = None,
    json: bool = False,
    where: Annotated[SandboxSettings | None, Parameter(name="*")] = None,
) -> int:
    """Grade finished patches against a dataset's tests.

    Parameters
    ----------
    dataset
        Rows as JSON, JSON Lines or Parquet, or the name of a dataset on Hugging Face.
    predictions
        A file in SWE-bench's format, or `gold` for the rows' own patches.
    split
        The split of a dataset on Hugging Face.
    instance_ids
        Only these rows.
    out
        The run's folder. The same command again resumes it.
    run_id
        Without --out, use logs/run_evaluation/RUN_ID/MODEL, as the official harness does.
    report_dir
        Where the official run report goes. By default here with --run-id, or else in the run's folder.
    jobs
        Patches at a time. By default one for each processor, and at most 4 without Ray.
    executor
        Where trials run: in this process, or on the nodes of a Ray cluster.
    ray_address
        HOST:PORT of the cluster's head. By default $RAY_ADDRESS, a cluster on this machine, or else a new one.
    timeout
        The official name for --check-timeout.
    json
        Print the summary and every trial as one JSON object.
    """
    if run_id is not None and run_id != swebench.as_file_name(run_id):
        raise InputError(f"--run-id must be fit for the name of a folder, not {run_id!r}")
    settings = Settings(**vars(where or SandboxSettings()))
    if timeout is not None:
        settings = replace(settings, check_timeout=timeout)
    submission = Submission.read(dataset, predictions, split, instance_ids)
    report_dir = report_dir or (Path() if run_id and not out else None)
    if out is None:
        official = Path("logs/run_evaluation", run_id or "", swebench.as_file_name(submission.model))
        out = official if run_id else new_folder_name()
    with (
        redirect_stdout(sys.stderr),  # Ray prints its news, and standard output is for the result
        Scheduler.open(submission.assignments(settings, out), settings, out, jobs, executor, ray_address) as scheduler,
    ):
        work(scheduler)
        report = swebench.write_reports(scheduler.run, submission)
        path = swebench.write_run_report(report, report_dir or out, submission.model, run_id or "run")
    totals = _totals(scheduler.run, submission)
    if json:
        write_json(Figures.of(scheduler.run), sys.stdout, totals)
    else:
        lines = [f"Resolved {totals['resolved']} of {totals['rows']} rows: {percent(totals['resolved_rate'])}"]
        lines += [
            f"{title} ({len(ids)}): {some_of(ids, 5)}" for key, title in _PROBLEMS.items() if (ids := totals[key])
        ]
        lines += [f"Results are in {out}, and the official report in {path}"]
        Console().print(plain("\n".join(lines)), soft_wrap=True)
    return scheduler.run.summary.exit_code


def _totals(run: Run, submission: Submission) -> dict[str, Any]:
    results, resolved = run.trials, run.summary.passed
    return {
        "rows": len(submission.rows),
        "resolved": resolved,
        "resolved_rate": resolved / len(submission.rows),
        "empty_patch_ids": [r.task for r in results if swebench.has_finding(r, "empty_patch")],
        "patch_not_applied_ids": [r.task for r in results if swebench.has_finding(r, "patch_not_applied")],
        "error_ids": [r.task for r in results if r.outcome == "error"],
        "missing_ids": [name for name in submission.rows if name not in submission.patches],
        "unknown_ids": submission.unknown_ids,
        "repeated_ids": submission.repeated_ids,
    }
