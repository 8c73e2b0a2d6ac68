"""Run folders with chosen outcomes, written as the scheduler writes them."""

from datetime import UTC, datetime

from donegate.runs.folder import Manifest, Run, write_work
from donegate.runs.result import Error, Result
from donegate.runs.settings import Settings
from donegate.trajectory.model import Trajectory

_TRIALS = {
    "P": {"outcome": "passed", "ended": "done", "score": 1},
    "O": {"outcome": "passed", "ended": "done", "score": 1, "oracle_feedback": True},
    "F": {"outcome": "failed", "ended": "done", "score": 0.5},
    "E": {"outcome": "error", "error": Error("model", "overloaded")},
}


def write_run(path, tasks, *, started=None, policy="usually_passes", digest="same", scripted=False, **options):
    """`tasks` has a letter for each trial: Passed, passed with Oracle feedback, Failed, Error, or - for not run."""
    settings = Settings(**{"trials": max(map(len, tasks.values())), **options})
    manifest = Manifest(
        started=started or datetime.now(UTC),
        agent="script" if scripted else "builtin",
        scripted=scripted,
        sandboxes=["bubblewrap"],
        settings=settings.for_the_record(),
        tasks=dict.fromkeys(tasks, digest),
    )
    with Run.begin(path, manifest) as run:
        for task, letters in tasks.items():
            for trial, letter in enumerate(letters, 1):
                if letter != "-":
                    write_work(run.fresh_folder(task, trial), Trajectory(), None, None)
                    run.save(Result(task=task, trial=trial, policy=policy, **_TRIALS[letter]))
    return path
