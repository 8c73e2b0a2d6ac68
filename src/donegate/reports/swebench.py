"""The files that SWE-bench's own harness writes, for the tools that read them."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from donegate.files import write_atomically
from donegate.runs.folder import Run
from donegate.runs.grade import Submission
from donegate.runs.result import Result


def write_reports(run: Run, submission: Submission) -> dict[str, Any]:
    """Writes each row's `report.json` beside its trial, and returns the run report."""
    groups: dict[str, list[str]] = {
        name: [] for name in ("completed", "resolved", "unresolved", "empty_patch", "error", "infra_failure")
    }
    groups["ambiguous_failure"], reasons = [], {}
    for result in run.results():
        _write_instance(run, result)
        for group in _groups(result):
            groups[group].append(result.task)
        if result.error:
            reasons[result.task] = result.error.cause
    groups["submitted"] = list(submission.patches)
    return {
        "total_instances": len(submission.rows),
        **{f"{name}_instances": len(ids) for name, ids in groups.items()},
        **{f"{name}_ids": sorted(ids) for name, ids in groups.items()},
        "incomplete_ids": sorted(submission.rows.keys() - submission.patches.keys()),
        "failure_reasons": reasons,
        "schema_version": 2,
    }


def has_finding(result: Result, kind: str) -> bool:
    return any(finding.kind == kind for finding in result.findings)


def _groups(result: Result) -> list[str]:
    if has_finding(result, "empty_patch"):
        return ["empty_patch"]
    if result.outcome == "error":
        return ["error", "infra_failure"]
    if has_finding(result, "patch_not_applied"):
        return ["error"]  # as the official harness has it; in our own results it is a failure
    return ["completed", "resolved" if result.outcome == "passed" else "unresolved"]


def _write_instance(run: Run, result: Result) -> None:
    trial = run.folder(result.task, result.trial)
    ours = json.loads(file.read_text()) if (file := trial / "verify-1.json").exists() else {}
    report = {
        "patch_is_None": False,
        "patch_exists": not has_finding(result, "empty_patch"),
        "patch_successfully_applied": bool(ours.get("found_eval_status")),
        "resolved": result.outcome == "passed",
        "infra_failure": result.outcome == "error",
        **({"tests_status": ours["test_status"]} if ours.get("test_status") else {}),
    }
    write_atomically(trial.parent / "report.json", json.dumps({result.task: report}, indent=4))
    for official, own in (("test_output.txt", "verify-1.log"), ("patch.diff", "patch.diff")):
        with suppress(OSError):
            (trial.parent / official).unlink(missing_ok=True)
            os.link(trial / own, trial.parent / official)


def write_run_report(report: dict[str, Any], folder: Path, model: str, run_id: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path := folder / f"{as_file_name(model)}.{run_id}.json", json.dumps(report, indent=4))
    return path


def as_file_name(model: str) -> str:
    return model.replace("/", "__").replace("\0", "").lstrip(".")[:150] or "unknown"
