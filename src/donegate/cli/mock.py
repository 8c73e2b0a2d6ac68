"""`donegate mock`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from donegate.cli.progress import conclude, work
from donegate.runs.folder import new_folder_name
from donegate.runs.plan_desktop import plan_mock
from donegate.runs.scheduler import Scheduler
from donegate.runs.settings import Settings, TrialSettings


def mock(
    *,
    tasks: int = 10,
    agent: str = "script",
    out: Path | None = None,
    jobs: int | None = None,
    json: bool = False,
    options: Annotated[TrialSettings | None, Parameter(name="*")] = None,
) -> int:
    """Run an agent on a simulated desktop. It needs no set-up.

    Parameters
    ----------
    tasks
        How many.
    agent
        script (stops early, and goes on when refused), reference, noop, script:FILE, builtin, python:MODULE:NAME,
        or the URL of an agent.
    out
        The run's folder; by default a new one under donegate-runs. The same command again resumes it.
    jobs
        Trials at a time. By default one for each processor, and at most 4; one for an agent behind a URL.
    json
        Print the summary and every trial as one JSON object.
    """
    settings = Settings(**vars(options or TrialSettings()))
    if jobs is None and agent.startswith(("http://", "https://")):
        jobs = 1  # such a server often holds one conversation, and requests don't say which trial they are from
    with (
        redirect_stdout(sys.stderr),
        Scheduler.open(plan_mock(tasks, agent, settings), settings, out or new_folder_name(), jobs) as scheduler,
    ):
        work(scheduler)
    return conclude(scheduler.run, json)
