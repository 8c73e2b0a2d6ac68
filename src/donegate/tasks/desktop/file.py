"""Finds and reads the benchmarks' task files."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from donegate.desktops.evaluator import Check
from donegate.desktops.getters import GETTERS
from donegate.desktops.metrics import METRICS
from donegate.desktops.scene import Spec
from donegate.desktops.steps import STEPS, TaskStep
from donegate.errors import InputError
from donegate.files import LARGEST_DATA, Many, Text, read_records, read_text, validate
from donegate.tasks.desktop.task import BenchmarkTask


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


def task_files(sources: Sequence[str]) -> list[Path]:
    """In these files and folders, each once."""
    return list({path.resolve(): path for source in sources for path in _files(Path(source))}.values())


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


def read_task(path: Path, client_password: str = "") -> BenchmarkTask:
    records = [record for _, record in read_records(path)]
    if len(records) != 1:
        raise InputError(f"{path}: expected one task, found {len(records)}")
    file = validate(_File, records[0], str(path))
    return BenchmarkTask(
        name=file.id,
        path=path,
        instruction=file.instruction,
        record=records[0],
        config=tuple(_steps(file.config or (), f"{path}: config")),
        postconfig=tuple(_steps(file.evaluator.postconfig or (), f"{path}: evaluator.postconfig")),
        checks=tuple(_checks(file.evaluator, f"{path}: evaluator")),
        conj=file.evaluator.conj,
        client_password=client_password,
    )


def _steps(steps: Sequence[_Step], place: str) -> Iterator[TaskStep]:
    for number, step in enumerate(steps, 1):
        model = STEPS.get(step.type)
        ours = validate(model, step.parameters, f"{place}[{number}].parameters") if model else None
        yield TaskStep(step.type, step.parameters, ours)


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
