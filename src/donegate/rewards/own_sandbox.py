"""Grade a patch in donegate's sandboxes, as one trial of `donegate grade`."""

import asyncio
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from donegate.rewards.rows import place_of
from donegate.runs.baselines import Baselines
from donegate.runs.grade import assign_patches
from donegate.runs.settings import Settings
from donegate.runs.trial import Trial
from donegate.sandboxes.scratch import scratch_folder
from donegate.tasks import rows
from donegate.verdict import Verdict

# Baselines belong to one event loop. Keeping them spares each grading the search for its image or setup.
_BASELINES: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[tuple[str, Settings], Baselines]] = WeakKeyDictionary()


async def grade(row: dict[str, Any], patch: str, **options: Any) -> Verdict:
    settings = Settings(**options)
    async with scratch_folder() as folder:
        task = rows.load(row, place_of(row), folder, settings.check_timeout)
        [assignment] = assign_patches([(task, patch)], "policy", settings, folder)
        kept, key = _BASELINES.setdefault(asyncio.get_running_loop(), {}), (assignment.place, settings)
        baselines = kept.setdefault(key, assignment.baselines)
        trial = Trial(replace(assignment, baselines=baselines), 1, settings, folder)
        try:
            await trial.run()
        finally:
            if trial.result.score is None:  # they would remember a failed setup, or an image that is gone
                kept.pop(key, None)
    result = trial.result
    if result.error:
        return Verdict(None, result.error.message)
    return Verdict(result.score, result.reason, tuple(result.findings))
