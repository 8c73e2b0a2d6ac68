"""Getters fetch what a metric compares: a file or an answer from the desktop, or what it should be."""

import shutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from pydantic import model_validator

from donegate.desktops.scene import Command, FileName, Scene, Spec
from donegate.desktops.web import Url, downloaded
from donegate.errors import CheckError, DesktopError
from donegate.files import Many, Text

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S", bound=Spec)


@dataclass(frozen=True)
class Getter:
    function: Callable[[Scene, dict[str, Any]], Any]
    side_effects: bool = False
    spec: type[Spec] = Spec
    """Checked as the task is loaded."""


GETTERS: dict[str, Getter] = {}


def getter(name: str, *, side_effects: bool = False) -> Callable[[F], F]:
    """Register `function(scene, spec)`, async or not, for the objects in task files whose `type` is `name`.

    For a result, FileNotFoundError means that the agent did not make it, and scores 0; any other error gives no
    score. Say `side_effects=True` if it presses keys, kills a program or otherwise disturbs the desktop.
    """

    def register(function: F) -> F:
        GETTERS[name] = Getter(function, side_effects)
        return function

    return register


def _built_in(
    name: str, model: type[S], function: Callable[[Scene, S], Awaitable[object]], side_effects: bool = False
) -> None:
    GETTERS[name] = Getter(lambda scene, spec: function(scene, model.model_validate(spec)), side_effects, model)


class _Files(Spec):
    path: Many[Text]
    dest: Many[FileName]
    gives: tuple[int, ...] = (0,)

    @model_validator(mode="after")
    def _is_parallel(self) -> Self:
        if len(self.path) != len(self.dest) or not set() < set(self.gives) <= set(range(len(self.path))):
            raise ValueError("each path needs a dest, and `gives` must pick some of them")
        return self

    def given(self, copies: list[str | None]) -> object:
        picked = [copy for index, copy in enumerate(copies) if index in self.gives]
        return picked[0] if len(picked) == 1 else picked


class _CloudFiles(_Files):
    path: Many[Url]


class _CacheFile(Spec):
    path: FileName


class _Rule(Spec):
    rules: Any


class _CommandLine(Spec):
    command: Command
    shell: bool = False


class _FileInFolder(Spec):
    folder_name: Text
    file_name: Text


class _Timer(Spec):
    hours: Any
    minutes: Any
    seconds: Any


class _WorldClock(Spec):
    city: Text
    country: Text


async def _read(scene: Scene, path: str) -> bytes | None:
    try:
        return await scene.desktop.read(path)
    except FileNotFoundError:
        return None


async def _vm_file(scene: Scene, spec: _Files) -> object:
    copies: list[str | None] = []
    for path, dest in zip(spec.path, spec.dest, strict=True):
        data, copy = await _read(scene, path), scene.file(dest)
        if data is None:
            copy.unlink(missing_ok=True)  # An earlier check may have left one.
        else:
            copy.write_bytes(data)
        copies.append(None if data is None else str(copy))
    return spec.given(copies)


async def _cloud_file(scene: Scene, spec: _CloudFiles) -> object:
    pairs = zip(spec.path, spec.dest, strict=True)
    return spec.given([str(shutil.copy(await downloaded(url), scene.file(dest))) for url, dest in pairs])


async def _cache_file(scene: Scene, spec: _CacheFile) -> str:
    if not (path := scene.file(spec.path)).is_file():
        raise CheckError(f"no step of the task wrote {spec.path}")
    return str(path)


async def _rule(scene: Scene, spec: _Rule) -> object:
    return spec.rules


async def _vm_command_line(scene: Scene, spec: _CommandLine) -> str:
    return (await scene.run(spec.command, shell=spec.shell)).output


async def _file_in_folder(scene: Scene, spec: _FileInFolder) -> float:
    """As in WAA, an empty file does not count."""
    slash = "\\" if "\\" in spec.folder_name else "/"
    return float(bool(await _read(scene, spec.folder_name.rstrip(slash) + slash + spec.file_name)))


async def _ask(path: str, scene: Scene, spec: Spec) -> str:
    """WAA's guest says true with 200 and false with 400."""
    if not (post := getattr(scene.desktop, "post", None)):
        raise CheckError(f"this desktop has no `post` method, which {path} needs")
    status = (await post(path, spec.model_dump(exclude=set(spec.extra)))).status_code
    if status not in (200, 400):
        raise DesktopError(f"{path} answered HTTP {status}")
    return str(status == 200)


_built_in("vm_file", _Files, _vm_file)
_built_in("cloud_file", _CloudFiles, _cloud_file)
_built_in("cache_file", _CacheFile, _cache_file)
_built_in("rule", _Rule, _rule)
_built_in("vm_command_line", _CommandLine, _vm_command_line)
_built_in("vm_file_exists_in_vm_folder", _FileInFolder, _file_in_folder)
# For these, WAA's server maximises the clock's window.
_built_in("check_if_timer_started", _Timer, partial(_ask, "/check_if_timer_started"), side_effects=True)
_built_in("check_if_world_clock_exists", _WorldClock, partial(_ask, "/check_if_world_clock_exists"), side_effects=True)
