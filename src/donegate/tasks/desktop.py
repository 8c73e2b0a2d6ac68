"""The task files of Windows Agent Arena and OSWorld, as they are."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from donegate.desktops import web
from donegate.desktops.evaluator import Check, judge
from donegate.desktops.getters import GETTERS, disturbs
from donegate.desktops.metrics import METRICS
from donegate.desktops.protocol import Desktop, DesktopTask
from donegate.desktops.scene import Scene, Spec
from donegate.desktops.steps import STEPS, Step
from donegate.errors import CheckError, InputError, Outage, SetupError
from donegate.files import LARGEST_DATA, Many, Text, read_records, read_text, validate
from donegate.verdict import Verdict

Steps = tuple[tuple[str, Step | None], ...]
"""Each step by its type, and None where we lack it."""


def _name(name: str) -> str:
    if not name.strip(". ") or not name.isprintable() or set(name) & set("/\\:"):
        raise ValueError(f"{name!r} can't be the name of a folder")
    return name


class _Typed(Spec):
    type: Text


class _Step(_Typed):
    parameters: dict[str, Any] = Field(default_factory=dict)


class _Evaluator(Spec):
    func: Annotated[Many[Text], Field(min_length=1)]
    conj: Literal["and", "or"] = "and"
    result: Many[dict[str, Any] | None] = ()
    expected: Many[dict[str, Any] | None] = ()
    options: Many[dict[str, Any] | None] = ()
    postconfig: tuple[_Step, ...] | None = None


class _File(Spec):
    id: Annotated[str, AfterValidator(_name)]
    instruction: Text
    config: tuple[_Step, ...] | None = None
    evaluator: _Evaluator


@dataclass(frozen=True)
class BenchmarkTask:
    name: str
    instruction: str
    record: dict[str, Any] = field(repr=False)
    config: Steps
    postconfig: Steps
    checks: tuple[Check, ...]
    """An infeasible task has none."""
    conj: str
    client_password: str = field(repr=False)
    evaluate_url: str | None = None
    """Set only if we can't grade the task ourselves."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.record, sort_keys=True).encode()).hexdigest()

    @property
    def side_effects(self) -> bool:
        specs = (spec for check in self.checks for spec in check.specs)
        return any(kind != "sleep" for kind, _ in self.postconfig) or any(map(disturbs, specs))

    async def set_up(self, desktop: Desktop, folder: Path) -> None:
        await _take(self.config, Scene(desktop, folder, self.client_password), after_agent=False)

    async def evaluate(self, desktop: Desktop, folder: Path, gave_up: bool) -> Verdict:
        if not self.checks:
            # A refusal quotes the reason, and to say "infeasible" would hand the agent the answer.
            return Verdict(1) if gave_up else Verdict(0, "the task is not done")
        if gave_up:
            return Verdict(0, "the agent gave up on a task that can be done")
        scene = Scene(desktop, folder, self.client_password)
        await _take(self.postconfig, scene, after_agent=True)
        if not self.evaluate_url:
            return await judge(self.checks, self.conj, scene)
        # The known servers skip a postconfig's commands, Ctrl+S included, so we run it and they don't get it.
        evaluator = {key: value for key, value in self.record["evaluator"].items() if key != "postconfig"}
        verdict = await web.remote_verdict(self.evaluate_url, {**self.record, "evaluator": evaluator})
        if verdict.score == 0:
            await desktop.observe()  # They also say 0 of a guest that is down; then this raises.
        return verdict


async def _take(steps: Steps, scene: Scene, after_agent: bool) -> None:
    for number, (kind, step) in enumerate(steps, 1):
        assert step, "a task with a step that we lack is not loaded"
        try:
            await step.take(scene, after_agent)
        except (Outage, OSError) as error:
            named = f"{'postconfig' if after_agent else 'set-up'} step {number} ({kind}): {error}"
            outage = type(error) if isinstance(error, Outage) else CheckError if after_agent else SetupError
            raise outage(named) from None


def load_desktop_tasks(
    sources: Sequence[str], *, evaluate_url: str | None = None, client_password: str = "password"
) -> tuple[list[DesktopTask], dict[str, str]]:
    """The tasks in these files and folders that can be run, and by name why each of the others can't."""
    try:
        evaluate_url = evaluate_url and web.web_address(evaluate_url)
    except ValueError as error:
        raise InputError(f"--evaluate-url: {error}") from None
    paths = {path.resolve(): path for source in sources for path in _files(Path(source))}
    tasks: list[DesktopTask] = []
    left_out = {}
    for path, task in _named({path: _read(path, client_password) for path in paths.values()}):
        lacks = [*_lacked(task.config, "set-up"), *_lacked(task.postconfig if task.checks else (), "postconfig")]
        to_grade = [lack for check in task.checks for lack in check.lacks()]
        # A `cache_file` lies in the trial's folder, where no server can read it.
        stays_here = any(spec["type"] == "cache_file" for check in task.checks for spec in check.specs)
        if lacks := lacks + (to_grade if stays_here or not evaluate_url else []):
            left_out[task.name] = f"{path}: not supported: {', '.join(dict.fromkeys(lacks))}"
        else:
            tasks.append(replace(task, evaluate_url=evaluate_url if to_grade else None))
    return tasks, left_out


def _files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    if found := [path for path in sorted(source.rglob("*.json")) if path.is_file() and not _is_other_data(path)]:
        return found
    raise InputError(f"{source}: there are no task files in this folder")


def _is_other_data(path: Path) -> bool:
    """Such as the indexes that the benchmarks keep beside their tasks. A broken file may be a task, so it is not."""
    try:
        data = json.loads(read_text(path, LARGEST_DATA))
    except (ValueError, RecursionError):
        return False
    records = data if isinstance(data, list) else [data]
    return not any(isinstance(item, dict) and {"instruction", "evaluator"} & item.keys() for item in records)


def _named(tasks: dict[Path, BenchmarkTask]) -> Iterator[tuple[Path, BenchmarkTask]]:
    ids = Counter(task.name for task in tasks.values())
    taken: dict[str, Path] = {}
    for path, task in tasks.items():
        name = task.name if ids[task.name] == 1 else path.stem
        if taken.setdefault(name, path) != path:
            raise InputError(f"{path}: this task and {taken[name]} would both be called {name!r}; rename one")
        yield path, replace(task, name=name)


def _read(path: Path, client_password: str) -> BenchmarkTask:
    records = [record for _, record in read_records(path)]
    if len(records) != 1:
        raise InputError(f"{path}: expected one task, found {len(records)}")
    file = validate(_File, records[0], str(path))
    return BenchmarkTask(
        name=file.id,
        instruction=file.instruction,
        record=records[0],
        config=tuple(_steps(file.config or (), f"{path}: config")),
        postconfig=tuple(_steps(file.evaluator.postconfig or (), f"{path}: evaluator.postconfig")),
        checks=tuple(_checks(file.evaluator, f"{path}: evaluator")),
        conj=file.evaluator.conj,
        client_password=client_password,
    )


def _steps(steps: Sequence[_Step], place: str) -> Iterator[tuple[str, Step | None]]:
    for number, step in enumerate(steps, 1):
        model = STEPS.get(step.type)
        yield step.type, validate(model, step.parameters, f"{place}[{number}].parameters") if model else None


def _lacked(steps: Steps, stage: str) -> Iterator[str]:
    for kind, step in steps:
        if not step:
            yield f"{stage} step {kind}"
        elif step.unsupported:
            yield f"{stage} step {kind} with {' and '.join(step.unsupported)}"


def _checks(evaluator: _Evaluator, place: str) -> Iterator[Check]:
    if evaluator.func == ("infeasible",):
        return
    count = len(evaluator.func)
    expected, options = (items if any(items) else (None,) * count for items in (evaluator.expected, evaluator.options))
    for key, items in (("result", evaluator.result), ("expected", expected), ("options", options)):
        if len(items) != count:
            raise InputError(f"{place}.{key}: expected {count}, one for each func, found {len(items)}")
    for index, func in enumerate(evaluator.func):
        check = Check(func, evaluator.result[index] or {}, expected[index], options[index] or {})
        nth = f"[{index + 1}]" if count > 1 else ""
        for key, spec in zip(("result", "expected"), check.specs, strict=False):
            if getter := GETTERS.get(validate(_Typed, spec, f"{place}.{key}{nth}").type):
                validate(getter.spec, spec, f"{place}.{key}{nth}")
        if (metric := METRICS.get(func)) and metric.rules and check.expected and check.expected["type"] == "rule":
            validate(metric.rules, check.expected.get("rules"), f"{place}.expected{nth}.rules")
        yield check
