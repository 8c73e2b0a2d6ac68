"""Memory and time of `donegate report` on made-up runs of 10,000 and 100,000 trials."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Targets, machine

from donegate.gate import Decision
from donegate.runs.folder import Manifest, Run
from donegate.runs.result import Result
from donegate.runs.settings import Settings


def make_run(path: Path, tasks: int, trials: int) -> None:
    settings, rng = Settings(trials=trials, done_gate=True).for_the_record(), random.Random(0)
    names = {f"task-{number}": "0" * 64 for number in range(tasks)}
    manifest = Manifest(agent="script", scripted=True, sandboxes=["local"], settings=settings, tasks=names)
    with Run.begin(path, manifest) as run:
        for name in names:
            for trial in range(1, trials + 1):
                passed = rng.random() < 0.7
                result = Result(
                    task=name,
                    trial=trial,
                    outcome="passed" if passed else "failed",
                    score=passed,
                    first_claim_passed=passed and rng.random() < 0.7,
                    gated=True,
                    gate=[Decision("refused", 0, "output " * 300)],
                )
                (run.fresh_folder(name, trial) / "result.json").write_text(result.model_dump_json())


def cost(path: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of the whole process."""
    files = [f"--{kind}={path.parent / kind}" for kind in ("markdown", "junit")]
    command = [sys.executable, "-m", "donegate", "report", str(path), "--json", *files]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    print(machine())
    targets = Targets()
    for trials in (10, 1):
        costs = []
        for size in (10_000, 100_000):
            with tempfile.TemporaryDirectory() as folder:
                make_run(Path(folder, "run"), size // trials, trials)
                costs.append(cost(Path(folder, "run")))
        (small, _), (large, megabytes) = costs
        figures = f"{trials} a task: {megabytes:.0f} MB (under 300), {large / small:.1f} times the time of a tenth"
        targets.check(megabytes < 300 and large / small <= 12, f"100,000 trials, {figures} ({large:.0f} s)")
    targets.exit()


if __name__ == "__main__":
    main()
