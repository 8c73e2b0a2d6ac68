"""Trials on a Ray cluster. Ray is not imported until a run asks for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

from donegate.errors import InputError
from donegate.runs.assignment import Assignment
from donegate.runs.executor import Executor
from donegate.runs.folder import Manifest


@contextmanager
def on_ray(
    address: str | None, assignments: Sequence[Assignment], manifest: Manifest, jobs: int | None
) -> Iterator[Executor]:
    if not find_spec("ray"):
        raise InputError("--executor ray needs Ray: install donegate with its extra `ray`")
    from donegate.runs.cluster.connection import connected
    from donegate.runs.cluster.executor import RayExecutor

    executor = RayExecutor(assignments, manifest, jobs)
    with connected(address):
        yield executor
