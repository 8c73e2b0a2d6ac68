"""Grade one finished patch: apply it in a sandbox, and ask the row's verifier about the changes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from donegate.errors import CheckError, Outage, OverLimit, SandboxError, UnusableWork
from donegate.runs.assignment import Assignment, Attempt
from donegate.runs.baselines import Baselines
from donegate.runs.choose_sandbox import baselines_for, choose_sandbox
from donegate.runs.folder import write_work
from donegate.runs.result import Error, Result, first_few
from donegate.runs.settings import Settings
from donegate.runs.verifying import for_checks, uncheckable, verify
from donegate.sandboxes.heavy import off_the_loop
from donegate.sandboxes.protocol import Recipe, Sandbox
from donegate.swebench.repository import apply_patch
from donegate.tasks.rows import RowTask
from donegate.text import printable, shorten
from donegate.trajectory.model import Trajectory
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes, digest

_SECONDS_TO_APPLY = 600


@dataclass(frozen=True, kw_only=True)
class PatchAssignment(Assignment):
    task: RowTask
    script: str
    """Bash that applies the patch. It is empty if the patch is."""
    baselines: Baselines

    async def attempt(self, number: int, folder: Path, agent_version: str) -> Attempt:
        result, changes = await self.grade(number, folder)
        # Every trial's folder has a trajectory.json. With no agent, it has no steps.
        await off_the_loop(lambda: write_work(folder, Trajectory(self.agent_name), None, changes), changes)
        return Attempt(result)

    async def grade(self, number: int, folder: Path) -> tuple[Result, Changes | None]:
        """The result, and what the patch changed if it applied. The tests' log goes into `folder`."""
        result, changes, started = Result(task=self.name, trial=number, outcome="error"), None, time.monotonic()
        try:
            if not self.script:
                raise UnusableWork("the patch is empty", "empty_patch")
            baseline = await self.baselines.get(self.task.recipe)
            async with baseline.open() as sandbox:
                started = time.monotonic()
                await apply_in(sandbox, self.script)
                try:
                    changes = await sandbox.changes()
                except UnusableWork as error:
                    _record(result, uncheckable(error))
            if changes is not None:
                baseline = for_checks(baseline, self.settings)
                _record(result, await verify(self.task.verifier, baseline, changes, folder / "verify-1.log"))
        except UnusableWork as error:
            _record(result, Verdict(0, printable(str(error)), (Finding.of(error),)), isinstance(error, OverLimit))
        except (Outage, OSError) as error:
            result.outcome, result.error = "error", Error.of(error)
        result.seconds = round(time.monotonic() - started, 3)
        return result, changes


def _record(result: Result, verdict: Verdict, hit_a_limit: bool = False) -> None:
    """Handing in a patch is the one claim that the work is done, so the first score is also the last."""
    result.ended = "limit" if hit_a_limit else "done"
    result.score = result.first_claim_score = verdict.score
    result.reason, result.findings = verdict.reason, list(dict.fromkeys(verdict.findings))
    result.failing = first_few(verdict.failing)
    result.first_claim_steps, result.first_claim_usage = result.steps, result.usage
    if verdict.score is None:
        result.error = Error.of(CheckError(verdict.reason))
        return
    result.first_claim_passed = verdict.score == 1
    result.outcome = "passed" if verdict.score == 1 else "failed"
    result.false_done = None if hit_a_limit else verdict.score < 1


async def apply_in(sandbox: Sandbox, script: str) -> None:
    """Run the script that applies a patch. If it fails, the patch is to blame unless there is no repository."""
    done = await sandbox.run(script, timeout=_SECONDS_TO_APPLY)
    if done.exit_code == 0:
        return
    if (repository := await sandbox.run("git rev-parse HEAD")).exit_code != 0:
        raise SandboxError(f"there is no git repository in {sandbox.workdir}: {repository.output.strip()}")
    raise UnusableWork(f"the patch does not apply\n{shorten(done.output.strip(), 2000)}", "patch_not_applied")


def assign_patches(
    patches: Sequence[tuple[RowTask, str | None]], model: str, settings: Settings, out: Path | None
) -> list[PatchAssignment]:
    """None stands for the row's own patch."""
    baselines = baselines_for([task for task, _ in patches], settings, out)
    return [
        PatchAssignment(
            name=task.name,
            digest=digest({}, digest({}, task.digest, patch), None),  # as in stored runs, which must resume
            agent_name=model,
            place=(place := choose_sandbox(task, settings.sandbox)),
            settings=settings,
            is_row=True,
            task=replace(task, recipe=_for_grading(task.recipe)),
            script=(task.solution or "") if patch is None else patch.strip() and apply_patch(patch),
            baselines=baselines(place),
        )
        for task, patch in patches
    ]


def _for_grading(recipe: Recipe) -> Recipe:
    """A patch can't look at later commits, so an image serves as it is. A setup is shared with `run`."""
    return recipe if recipe.setup else replace(recipe, forget_future=False)
