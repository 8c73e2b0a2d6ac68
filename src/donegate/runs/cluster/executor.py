"""The executor that keeps a worker on each node of the cluster, as nodes come and go."""

import logging
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from donegate.errors import DonegateError, InputError, SandboxError
from donegate.runs.assignment import Assignment, Attempt
from donegate.runs.cluster.connection import list_nodes
from donegate.runs.cluster.node import Node
from donegate.runs.cluster.parcel import pack
from donegate.runs.cluster.placement import Placement
from donegate.runs.cluster.worker import Briefing
from donegate.runs.executor import LocalExecutor, Slot
from donegate.runs.folder import Manifest, write_work
from donegate.runs.in_sandbox import SandboxAssignment
from donegate.runs.patches import PatchAssignment
from donegate.runs.result import Error, Result
from donegate.sandboxes.protocol import Recipe
from donegate.text import counted, printable
from donegate.trajectory.model import Trajectory

_log = logging.getLogger(__name__)

_InSandbox = SandboxAssignment | PatchAssignment

_WAITING = 256  # trials among which a free node may choose
_CAUSES_IN_A_MACHINE = ("sandbox", "setup", "check", "other")
_MOST_STRIKES = 3
_SECONDS_TO_ANSWER = 10
_SECONDS_TO_BEGIN = 180
_SECONDS_WITHOUT_NODES = 300
_SECONDS_WITHOUT_HEAD = 30  # after 60 Ray would end this process with exit code 1, which means a failed trial


class RayExecutor:
    def __init__(self, assignments: Sequence[Assignment], manifest: Manifest, jobs: int | None) -> None:
        """Refuses what can't travel. Needs no connection yet."""
        self._briefing = _briefing([_in_sandbox(one) for one in assignments], manifest)
        self._placement = Placement[Node](jobs)
        self._nodes: dict[str, Node] = {}
        """Also those whose worker is still starting."""
        self._unfit: dict[str, str] = {}
        self._surveys: dict[str, anyio.Event] = {}
        self._errors: dict[tuple[str, int], dict[Node, Error]] = {}
        """Of each trial that is being tried again, by the node where they came up."""
        self._strikes: Counter[Node] = Counter()
        """How many trials in a row were errors on a node, and none on another."""
        self._seconds_unanswered = 0

    @asynccontextmanager
    async def working(self) -> AsyncIterator[int]:
        try:
            async with anyio.create_task_group() as starting:
                await self._admit_new_nodes(starting)
            if not self._placement.cpus:
                why = "\n".join(self._unfit.values()) or "None has a CPU."
                raise InputError(f"--executor ray: no node of the cluster can run these trials.\n{why}")
            for reason in self._unfit.values():
                _log.warning(reason)
            nodes, slots = counted(len(self._placement.cpus), "node"), counted(self._placement.slots, "trial")
            _log.info(f"On Ray: {nodes}, {slots} at a time.")
            async with anyio.create_task_group() as self._background:
                self._background.start_soon(self._watch)
                self._background.start_soon(self._give_up_on_a_dead_cluster)
                yield self._placement.slots + _WAITING
                self._background.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                async with anyio.create_task_group() as stopping:
                    for node in self._nodes.values():
                        stopping.start_soon(node.stop)

    @asynccontextmanager
    async def slot(self, assignment: Assignment, number: int) -> AsyncIterator[Slot]:
        need = await self._survey(_in_sandbox(assignment))
        async with self._placement.node_for(need, self._errors.get((assignment.name, number), ())) as node:
            yield partial(self._attempt, node)

    async def _attempt(self, node: Node, assignment: Assignment, number: int, folder: Path) -> Attempt:
        try:
            return self._weighed(node, await node.attempt(assignment, number, folder))
        except RayError as error:
            if not isinstance(error, RayTaskError):
                self._dismiss(node)
            elif not isinstance(error.cause, OSError):  # it would have ended a run on one machine too
                raise (error.cause if isinstance(error.cause, DonegateError) else error) from None
            lost = Error(SandboxError.cause, f"the worker on {node.name} was lost: {_reason(error)}")
        write_work(folder, Trajectory(assignment.agent_name), None, None)
        result = Result(task=assignment.name, trial=number, outcome="error", policy=assignment.policy, error=lost)
        return Attempt(result, was_lost=True)

    def _weighed(self, node: Node, attempt: Attempt) -> Attempt:
        """Only another node can show whether an error lies in the task or in the machine."""
        trial, error = (attempt.result.task, attempt.result.trial), attempt.result.error
        errors = self._errors.pop(trial, {})
        if not error:
            self._strikes[node] = 0
            for other in errors.keys() - {node}:
                self._strike(other, errors[other])
        elif error.cause in _CAUSES_IN_A_MACHINE and self._placement.cpus.keys() - {node, *errors}:
            self._errors[trial] = errors | {node: error}
            return replace(attempt, was_lost=True)
        return attempt

    def _strike(self, node: Node, error: Error) -> None:
        self._strikes[node] += 1
        if self._strikes[node] >= _MOST_STRIKES and node in self._placement.cpus and len(self._placement.cpus) > 1:
            self._unfit[node.id] = f"Node {node.name} is left out, since trials break only there: {error.message}"
            _log.warning(self._unfit[node.id])
            self._dismiss(node)

    def _dismiss(self, node: Node) -> None:
        """If its machine lives and is not unfit, that gets a new worker at the next look."""
        if node in self._placement.cpus:
            self._placement.remove(node)
            self._background.start_soon(self._retire, node)

    async def _retire(self, node: Node) -> None:
        await node.stop()
        del self._nodes[node.id]

    async def _watch(self) -> None:
        while True:
            await anyio.sleep(1)
            with suppress(RayError):
                await self._admit_new_nodes(self._background, warn=True)
                self._seconds_unanswered = 0

    async def _give_up_on_a_dead_cluster(self) -> None:
        """Seconds are counted, since the clock also runs while this process is too busy to hear an answer."""
        seconds_idle = 0
        while seconds_idle < _SECONDS_WITHOUT_NODES:
            await anyio.sleep(1)
            seconds_idle = 0 if self._placement.cpus else seconds_idle + 1
            self._seconds_unanswered += 1
            if self._seconds_unanswered > _SECONDS_WITHOUT_HEAD:
                raise DonegateError(f"for {_SECONDS_WITHOUT_HEAD} s the cluster's head has not answered")
        raise DonegateError(f"for {_SECONDS_WITHOUT_NODES} s no node of the cluster could run trials")

    async def _admit_new_nodes(self, group: TaskGroup, warn: bool = False) -> None:
        for entry in await list_nodes():
            is_new = entry["NodeID"] not in self._nodes and entry["NodeID"] not in self._unfit
            if is_new and entry["Alive"] and (cpus := entry["Resources"].get("CPU")):
                node = self._nodes[entry["NodeID"]] = Node(entry["NodeID"], entry["NodeManagerHostname"])
                group.start_soon(self._admit, node, cpus, warn)

    async def _admit(self, node: Node, cpus: float, warn: bool) -> None:
        try:
            with anyio.fail_after(_SECONDS_TO_BEGIN):
                await node.begin(self._briefing)
        except (RayError, InputError, TimeoutError) as error:
            self._unfit[node.id] = f"Node {node.name} is left out: {_reason(error)}"
            if warn:
                _log.warning(self._unfit[node.id])
            await self._retire(node)
        else:
            self._placement.add(node, cpus)

    async def _survey(self, assignment: _InSandbox) -> str:
        """Name the image or setup that the trial needs. The first trial with it asks which nodes have it."""
        recipe = assignment.task.recipe
        need = recipe.image or recipe.digest
        if need in self._surveys:
            await self._surveys[need].wait()
        elif (recipe.image or recipe.setup) and len(self._placement.cpus) > 1:
            self._surveys[need] = anyio.Event()
            question = pack((assignment.baselines, Recipe(image=recipe.image) if recipe.image else recipe))
            with anyio.move_on_after(_SECONDS_TO_ANSWER):
                async with anyio.create_task_group() as group:
                    for node in self._placement.cpus:
                        group.start_soon(self._ask, node, need, question)
            self._surveys[need].set()
        return need

    async def _ask(self, node: Node, need: str, question: bytes) -> None:
        with suppress(RayError):
            if await node.has(question):
                self._placement.note(node, need)


def _in_sandbox(assignment: Assignment) -> _InSandbox:
    assert isinstance(assignment, _InSandbox), "desktop commands have no --executor"
    return assignment


def _briefing(assignments: Sequence[_InSandbox], manifest: Manifest) -> bytes:
    for assignment in assignments:
        try:
            sample = pack(assignment)
        except Exception as error:  # whatever the user's own objects raise
            what = f"{assignment.name}, or its agent, can't be sent to another machine"
            raise InputError(f"--executor ray: {what}: {error}") from None
    accesses = [one.access for one in assignments if isinstance(one, SandboxAssignment)]
    briefing = Briefing(
        LocalExecutor(manifest.agent_version),
        {one.baselines.kind: one.baselines for one in assignments},
        frozenset((one.place, bool(one.task.recipe.image)) for one in assignments),
        frozenset(path for access in accesses for path in (*access.folders, *access.in_images.values())),
        manifest.program,
        sample,
    )
    return bytes(cloudpickle.dumps(briefing))


def _reason(error: BaseException) -> str:
    """Ray's messages begin with ids and tracebacks, and end with the cause."""
    if isinstance(error, RayTaskError):
        return printable(str(error.cause))
    return printable(str(error).strip().rpartition("\n")[2]) or "it gave no answer"
