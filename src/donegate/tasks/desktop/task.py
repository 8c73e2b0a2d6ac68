"""A task of Windows Agent Arena or OSWorld: how it is set up, and how it is evaluated."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from donegate.desktops import web
from donegate.desktops.benchmark.process import Benchmark
from donegate.desktops.benchmark.session import Session
from donegate.desktops.evaluator import Check, judge
from donegate.desktops.protocol import Desktop
from donegate.desktops.scene import Scene
from donegate.desktops.side_effects import disturbs
from donegate.desktops.steps import TaskStep
from donegate.errors import CheckError, Outage, SetupError
from donegate.verdict import Verdict


@dataclass(frozen=True)
class BenchmarkTask:
    name: str
    path: Path
    instruction: str
    record: dict[str, Any] = field(repr=False)
    config: tuple[TaskStep, ...]
    postconfig: tuple[TaskStep, ...]
    checks: tuple[Check, ...]
    """An infeasible task has none."""
    conj: str
    client_password: str = field(repr=False)
    benchmark: Benchmark | None = None
    """Set only if the task needs something of it."""
    evaluate_url: str | None = None
    """Set only if neither we nor the benchmark's code can grade the task."""

    @property
    def digest(self) -> str:
        code = self.benchmark.digest if self.benchmark else ""
        return hashlib.sha256((json.dumps(self.record, sort_keys=True) + code).encode()).hexdigest()

    @property
    def graded_by(self) -> Literal["donegate", "evaluators", "evaluate-url"]:
        return "evaluate-url" if self.evaluate_url else "evaluators" if self.benchmark else "donegate"

    @property
    def side_effects(self) -> bool:
        specs = (spec for check in self.checks for spec in check.specs)
        return any(step.type != "sleep" for step in self.postconfig) or any(map(disturbs, specs))

    async def set_up(self, desktop: Desktop, folder: Path) -> None:
        with self._scene(desktop, folder, folder / "set-up") as scene:
            await _take(self.config, scene, after_agent=False)

    async def evaluate(self, desktop: Desktop, folder: Path, gave_up: bool) -> Verdict:
        if not self.checks:
            # A refusal quotes the reason, and to say "infeasible" would hand the agent the answer.
            return Verdict(1) if gave_up else Verdict(0, "the task is not done")
        if gave_up:
            return Verdict(0, "the agent gave up on a task that can be done")
        # The benchmarks' code expects to evaluate once, and would trust what it fetched or unpacked at an earlier stop.
        shutil.rmtree(files := folder / "from-desktop", ignore_errors=True)
        with suppress(FileNotFoundError):
            shutil.copytree(folder / "set-up", files)
        with self._scene(desktop, folder, files) as scene:
            await _take(self.postconfig, scene, after_agent=True)
            if not self.evaluate_url:
                return await judge(self.checks, self.conj, scene)
        # The known servers skip a postconfig's commands, Ctrl+S included, so we run it and they don't get it.
        evaluator = {key: value for key, value in self.record["evaluator"].items() if key != "postconfig"}
        verdict = await web.remote_verdict(self.evaluate_url, {**self.record, "evaluator": evaluator})
        if verdict.score == 0:
            await desktop.observe()  # They also say 0 of a guest that is down; then this raises.
        return verdict

    @contextmanager
    def _scene(self, desktop: Desktop, folder: Path, files: Path) -> Iterator[Scene]:
        files.mkdir(exist_ok=True)
        password = self.client_password
        with Session(self.benchmark, desktop, files, password) if self.benchmark else nullcontext() as session:
            yield Scene(desktop, folder, files, password, session)


async def _take(steps: Sequence[TaskStep], scene: Scene, after_agent: bool) -> None:
    for number, step in enumerate(steps, 1):
        try:
            await step.take(scene, after_agent)
        except (Outage, OSError) as error:
            named = f"{'postconfig' if after_agent else 'set-up'} step {number} ({step.type}): {error}"
            if isinstance(error, CheckError | OSError):
                raise (CheckError if after_agent else SetupError)(named) from None
            raise type(error)(named) from None
