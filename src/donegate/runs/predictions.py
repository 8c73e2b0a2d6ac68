"""A run's patches for dataset rows, in the format that graders and leaderboards take."""

import json
from collections.abc import Collection

from donegate.files import write_atomically
from donegate.runs.folder import Run


def write_predictions(run: Run, rows: Collection[str]) -> None:
    """One pair of files for each trial number, since a file holds one patch for each row."""
    model = run.manifest.settings["model"] or run.manifest.agent
    for trial in range(1, run.most_trials + 1):
        ended = [row for row in rows if (result := run.result(row, trial)) and result.outcome != "error"]
        if trial > 1 and not ended:
            continue
        for stem, patch_name in (("predictions", "patch.diff"), ("predictions-first", "first.diff")):
            lines = []
            for row in ended:
                folder = run.folder(row, trial)
                file = folder / (patch_name if (folder / patch_name).exists() else "patch.diff")
                prediction = {
                    "instance_id": row,
                    "model_name_or_path": model,
                    "model_patch": file.read_bytes().decode() if file.exists() else "",
                }
                lines.append(json.dumps(prediction) + "\n")
            write_atomically(run.path / f"{stem}{f'-{trial}' if trial > 1 else ''}.jsonl", "".join(lines))
