"""Holds a run's tasks against the index that both benchmarks keep: test_all.json, beside examples/FOLDER/ID.json."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from donegate.errors import InputError
from donegate.files import read_records
from donegate.tasks.desktop.file import read_task, task_files
from donegate.tasks.desktop.task import BenchmarkTask
from donegate.tasks.part import Part, Share


def part_of(sources: Sequence[str], tasks: Sequence[BenchmarkTask]) -> Part:
    given = {path.resolve() for path in task_files(sources)}
    indexes = [set(_indexed(examples)) for examples in {path.parent.parent for path in given}]
    indexed = set[Path]().union(*(index for index in indexes if index & given))
    whole = given | indexed
    here = Counter(task.path.resolve().parent.name for task in tasks)
    everywhere = Counter(path.parent.name for path in whole)
    return Part(
        tasks=len(tasks),
        of=len(whole),
        is_indexed=bool(indexed),
        not_supported=len(given) - len(tasks),
        folders=[Share(folder=folder, tasks=here[folder], of=count) for folder, count in sorted(everywhere.items())],
        give_up_rate=fmean(not task.checks for task in tasks) if tasks else None,
        give_up_rate_of_all=fmean(map(_is_infeasible, whole)),
    )


def _indexed(examples: Path) -> Iterator[Path]:
    if (index := examples.parent / "test_all.json").is_file():
        for place, folders in read_records(index):
            for folder, ids in folders.items():
                if not isinstance(ids, list):
                    raise InputError(f"{place}: {folder}: expected a list of the ids of its tasks")
                yield from (examples / folder / f"{one}.json" for one in ids)


def _is_infeasible(path: Path) -> bool:
    """A broken task that nobody asked for is no reason to stop."""
    with suppress(InputError):
        return not read_task(path).checks
    return False
