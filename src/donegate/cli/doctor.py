"""`donegate doctor`."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from json import dumps
from typing import Any

from rich.console import Console
from rich.text import Text

from donegate.agents import AGENTS, PROGRAMS
from donegate.errors import InputError
from donegate.registry import Registry
from donegate.reports.terminal import plain
from donegate.runners import RUNNERS
from donegate.sandboxes import SANDBOXES, bubblewrap, cgroups
from donegate.sandboxes.backends import new_backend
from donegate.sandboxes.bubblewrap.program import caps_processes
from donegate.sandboxes.cache import cache_folder
from donegate.tasks.formats import TASK_FORMATS


@dataclass(frozen=True)
class Diagnosis:
    name: str
    works: bool
    detail: str
    required: bool = False


def doctor(*, json: bool = False) -> int:
    """Say what works on this machine, and how to mend the rest.

    Parameters
    ----------
    json
        Print the findings as one JSON object.
    """
    diagnoses = list(_diagnose())
    if json:
        print(dumps({"checks": [asdict(diagnosis) for diagnosis in diagnoses]}, indent=2))
    else:
        for one in diagnoses:
            mark = ("ok ", "green") if one.works else ("no ", "red" if one.required else "yellow")
            Console().print(Text.assemble(mark, plain(f" {one.name}: {one.detail}")), soft_wrap=True)
    return int(any(one.required and not one.works for one in diagnoses))


def _diagnose() -> Iterator[Diagnosis]:
    for program in ("git", "bash", "tar"):
        path = shutil.which(program)
        yield Diagnosis(program, bool(path), path or "install it; every sandbox needs it", required=True)

    cache = cache_folder()
    writable = os.access(next(path for path in (cache, *cache.parents) if os.path.exists(path)), os.W_OK)
    remedy = "" if writable else " can't be written; set DONEGATE_CACHE_DIR to a folder that can"
    yield Diagnosis("cache", writable, f"{cache}{remedy}", required=True)

    for name in SANDBOXES.names():
        yield from _sandbox(name)
    yield from _limits()

    for name in PROGRAMS:
        agent = AGENTS[name]
        path = shutil.which(agent.executable)
        yield Diagnosis(name, bool(path), path or f"not installed; to use it: {agent.install}")

    has_key = bool(os.environ.get("OPENAI_API_KEY"))
    detail = "is set" if has_key else "is not set; `--agent builtin` needs it, except for a server on this machine"
    yield Diagnosis("model key", has_key, f"OPENAI_API_KEY {detail}")

    for registry in (AGENTS, TASK_FORMATS, RUNNERS):
        yield from (_added(registry, name) for name in registry.added)


def _sandbox(name: str) -> list[Diagnosis]:
    try:
        with SANDBOXES.calling(name):
            return [Diagnosis(*found) for found in new_backend(name).diagnose(name)]
    except InputError as error:
        return [Diagnosis(name, False, str(error))]


def _added(registry: Registry[Any], name: str) -> Diagnosis:
    try:
        registry[name]
    except InputError as error:
        return Diagnosis(name, False, str(error))
    return Diagnosis(name, True, f"is added to {registry.group}")


def _limits() -> Iterator[Diagnosis]:
    """In bubblewrap and local. Containers have the engine's own caps on memory and processes."""
    capped, watched = "the kernel caps it", "it is watched up to five times a second, so a burst can overshoot"
    has_cgroups = cgroups.own_groups() is not None
    partly = f"in bubblewrap {capped}; in local {watched}" if caps_processes() and not bubblewrap.problem() else watched
    yield Diagnosis("memory limit", True, capped if has_cgroups else watched)
    yield Diagnosis("process limit", True, capped if has_cgroups else partly)
    yield Diagnosis("disk limit", True, watched)
