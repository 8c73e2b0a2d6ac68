"""A task's `evaluator`: getters and metrics in pairs, joined by "and" or "or"."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from statistics import fmean
from typing import Any

import anyio.to_thread

from donegate.desktops.benchmark.process import Need
from donegate.desktops.benchmark.session import Held
from donegate.desktops.getters import GETTERS
from donegate.desktops.metrics import METRICS
from donegate.desktops.scene import Scene
from donegate.errors import CheckError, DesktopError, Outage
from donegate.verdict import Verdict


@dataclass(frozen=True)
class Check:
    func: str
    result: dict[str, Any]
    expected: dict[str, Any] | None
    options: dict[str, Any]

    def __str__(self) -> str:
        """It reaches the agent in a refusal, so it says what was looked at but not what was expected."""
        return f"{self.func} of {self.result.get('path') or self.result['type']}"

    @property
    def specs(self) -> list[dict[str, Any]]:
        return [self.result, self.expected] if self.expected else [self.result]

    def needs(self) -> Iterator[Need]:
        """What we lack."""
        yield from (Need("getter", spec["type"], lack) for spec in self.specs if (lack := _lack_of_getter(spec)))
        if lack := self._lack_of_metric:
            yield Need("metric", self.func, lack)

    @property
    def _lack_of_metric(self) -> str | None:
        if not (metric := METRICS.get(self.func)):
            return f"metric {self.func}"
        if metric.module and not find_spec(metric.module):
            return f"metric {self.func} (install donegate with its extra `desktop`)"
        try:
            inspect.signature(metric.function).bind(*self.specs, **self.options)
        except TypeError as error:
            return f"metric {self.func} with these arguments ({error})"
        return None

    async def score(self, scene: Scene) -> float:
        try:
            try:
                values = [await _get(_apart(self.result, self.expected), scene)]
            except FileNotFoundError:
                return 0
            if self.expected:
                values.append(await _get(_apart(self.expected, self.result), scene))
            score = await self._measure(values, scene)
            if isinstance(score, str | None) or not 0 <= score <= 1:
                raise CheckError(f"it gave {score!r}, not a score from 0 to 1")
            return float(score)
        except DesktopError:
            raise
        except Exception as error:  # Users' getters and metrics may raise anything, and none of it is a 0.
            cause = str(error) if isinstance(error, Outage) else f"{type(error).__name__}: {error}"
            raise CheckError(f"{self}: {cause}") from error

    async def _measure(self, values: list[object], scene: Scene) -> Any:
        # What only the benchmark's Python understands has to be measured there.
        if self._lack_of_metric or any(isinstance(value, Held) for value in values):
            has_reference = bool(self.expected and self.expected["type"] == "cloud_file")
            return await scene.benchmark.metric(self.func, values, self.options, has_reference)
        return await _call(partial(METRICS[self.func].function, **self.options), *values)


async def judge(checks: Sequence[Check], conj: str, scene: Scene) -> Verdict:
    """With "and", 0 if any part is 0 and else the mean. With "or", the best."""
    scores, failures = [], []
    for check in checks:
        scores.append(score := await check.score(scene))
        if score < 1:
            failures.append(f"{check} {f'scored {score:g}' if score else 'failed'}")
        if score == (0 if conj == "and" else 1):
            return Verdict(score, "" if score else "\n".join(failures))
    return Verdict(fmean(scores) if conj == "and" else max(scores), "\n".join(failures))


def _lack_of_getter(spec: dict[str, Any]) -> str | None:
    if spec["type"] not in GETTERS:
        return f"getter {spec['type']}"
    return "getter vm_file with time_suffix" if spec["type"] == "vm_file" and spec.get("time_suffix") else None


async def _get(spec: dict[str, Any], scene: Scene) -> object:
    if _lack_of_getter(spec):
        return await scene.benchmark.getter(spec["type"], spec)
    return await _call(GETTERS[spec["type"]].function, scene, spec)


def _apart(spec: dict[str, Any], other: dict[str, Any] | None) -> dict[str, Any]:
    """Reference files lie beside the agent's, as metrics expect. But no file may be compared with itself."""
    if spec["type"] != "cloud_file" or not other or not {*_file_names(spec)} & {*_file_names(other)}:
        return spec
    return spec | {"dest": [f"reference/{name}" for name in _file_names(spec)]}


def _file_names(spec: dict[str, Any]) -> list[str]:
    names = spec.get("dest") or spec.get("path") or []
    return names if isinstance(names, list) else [names]


async def _call(function: Callable[..., Any], *arguments: object) -> Any:
    """In a thread, so that a slow one does not hold up the other desktops."""
    value = await anyio.to_thread.run_sync(function, *arguments, abandon_on_cancel=True)
    return await value if inspect.isawaitable(value) else value
