"""Make error-recovery tasks by putting faults into a copy of a repository."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import anyio

from donegate import interruptible
from donegate.authoring.candidates import candidates, sources
from donegate.authoring.fault_tasks import SHARED, TaskWriter
from donegate.authoring.fault_trial import FaultTrial, Outcome
from donegate.authoring.faults import Fault
from donegate.authoring.repository import copy_repository
from donegate.errors import InputError
from donegate.judge.check import Check
from donegate.sandboxes import check_sandbox_name
from donegate.sandboxes.backends import new_backend, problem_of, supports
from donegate.sandboxes.protocol import Backend, Recipe


@dataclass(frozen=True, kw_only=True)
class Order:
    repository: Path
    check: str
    count: int
    out: Path
    kinds: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    seed: int = 0
    sandbox: str = "auto"
    jobs: int = 1

    @property
    def most_tries(self) -> int:
        """Or a check that notices nothing would be run for every fault of a large repository."""
        return 100 + 20 * self.count


@dataclass(frozen=True)
class Tried:
    fault: Fault
    outcome: Outcome
    task: str | None
    """The name of its folder, if it was kept."""


def inject(order: Order, on_tried: Callable[[Tried], object] = lambda _: None) -> list[Tried]:
    """`order.out` is written only at the end, and only if a fault was kept."""
    repository = order.repository.resolve()
    _refuse_bad_input(order, repository)
    backend = _backend(order.sandbox)
    with tempfile.TemporaryDirectory(prefix="donegate-inject-") as scratch:
        writer = TaskWriter(Path(scratch), order.check, order.setup)
        copy_repository(repository, writer.root / SHARED)
        faults = candidates(sources(writer.files, order.paths, writer.clean.ownership()), order.kinds, order.seed)
        if not (first := next(faults, None)):
            narrowed = " that fits --kind and --path" if order.kinds or order.paths else ""
            raise InputError(
                f"{order.repository}: there is nothing to inject: outside its tests and their configuration, no "
                f"Python, TypeScript or JavaScript file has a place for a fault{narrowed}"
            )
        faults = islice(chain([first], faults), order.most_tries)
        tried = interruptible.run(lambda: _search(order, backend, writer, faults, on_tried))
        if kept := {one.task: str(number) for number, one in enumerate(tried) if one.task}:
            for name, staged in {SHARED: SHARED, **kept}.items():
                shutil.copytree(writer.root / staged, order.out / name, symlinks=True)
    return tried


async def _search(
    order: Order, backend: Backend, writer: TaskWriter, faults: Iterator[Fault], on_tried: Callable[[Tried], object]
) -> list[Tried]:
    """Results count in the order of the faults, not as they arrive, so `jobs` has no say in what is kept."""
    trial = await FaultTrial.begin(backend, Check(run=order.check), writer.clean)
    prefix = re.sub(r"[^\w-]+", "-", order.repository.resolve().name).strip("-") or "task"
    names = [f"{prefix}-{number:03}" for number in range(order.count, 0, -1)]
    numbered = enumerate(faults)
    arrived: dict[int, tuple[Fault, Outcome]] = {}
    tried: list[Tried] = []

    async def work() -> None:
        for number, fault in numbered:
            task = writer.write(str(number), fault, trial.passing_output)
            arrived[number] = fault, await trial.judge(fault, task)
            while names and len(tried) in arrived:
                due, outcome = arrived.pop(len(tried))
                tried.append(Tried(due, outcome, names.pop() if outcome == "kept" else None))
                on_tried(tried[-1])
            if not names:
                workers.cancel_scope.cancel()
                return

    async with anyio.create_task_group() as workers:
        for _ in range(order.jobs):
            workers.start_soon(work)
    return tried


def _refuse_bad_input(order: Order, repository: Path) -> None:
    for option, number in (("--count", order.count), ("--jobs", order.jobs)):
        if number < 1:
            raise InputError(f"{option} must be 1 or more, not {number}")
    if not order.check.strip():
        raise InputError("--check is empty")
    if not repository.is_dir():
        raise InputError(f"{order.repository}: no such folder")
    if order.out.resolve().is_relative_to(repository):
        raise InputError(f"--out: {order.out} is inside the repository, which is never changed; name another folder")
    if order.out.exists() and (not order.out.is_dir() or any(order.out.iterdir())):
        raise InputError(f"--out: {order.out} must be a new or empty folder")


def _backend(asked: str) -> Backend:
    check_sandbox_name(asked)
    name = "bubblewrap" if asked == "auto" else asked
    if not supports(name, Recipe()):
        raise InputError(f"--sandbox {name} needs an image, and these tasks have none")
    if problem := problem_of(name, image=False):
        raise InputError(
            f"no isolating sandbox works here: {problem}\n"
            "Mend that, or pass --sandbox local to run the faulty code on this machine without isolation."
        )
    return new_backend(name)
