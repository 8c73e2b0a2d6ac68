"""`donegate doctor`."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from json import dumps

from rich.console import Console
from rich.text import Text

from donegate.agents import programs
from donegate.reports.terminal import plain
from donegate.sandboxes import bubblewrap, cgroups, container
from donegate.sandboxes.bubblewrap.program import caps_processes
from donegate.sandboxes.cache import cache_folder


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

    problem = bubblewrap.problem()
    yield Diagnosis("bubblewrap", not problem, problem or "isolates agents and checks")
    if not problem:
        slow = "workspaces are copied, which is slower; overlays need bubblewrap 0.11 and a TMPDIR not on an overlay"
        has_overlays = bubblewrap.has_overlays()
        yield Diagnosis("overlays", has_overlays, "workspaces need no copying" if has_overlays else slow)
        problem = bubblewrap.image_problem()
        yield Diagnosis("images", not problem, problem or "bubblewrap runs them without a daemon")
    yield from _limits()

    for program in ("docker", "podman"):
        problem = container.problem(program)
        yield Diagnosis(program, not problem, problem or "runs tasks and rows that have an image")

    for name in programs.NAMES:
        agent = programs.program_named(name)
        path = shutil.which(agent.executable)
        yield Diagnosis(name, bool(path), path or f"not installed; to use it: {agent.install}")

    has_key = bool(os.environ.get("OPENAI_API_KEY"))
    detail = "is set" if has_key else "is not set; `--agent builtin` needs it, except for a server on this machine"
    yield Diagnosis("model key", has_key, f"OPENAI_API_KEY {detail}")


def _limits() -> Iterator[Diagnosis]:
    """In bubblewrap and local. Containers have the engine's own caps on memory and processes."""
    capped, watched = "the kernel caps it", "it is watched five times a second, so a burst can overshoot"
    has_cgroups = cgroups.own_groups() is not None
    partly = f"in bubblewrap {capped}; in local {watched}" if caps_processes() and not bubblewrap.problem() else watched
    yield Diagnosis("memory limit", True, capped if has_cgroups else watched)
    yield Diagnosis("process limit", True, capped if has_cgroups else partly)
    yield Diagnosis("disk limit", True, watched)
