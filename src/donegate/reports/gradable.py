"""What `live --list` says: which desktop tasks can be graded and gated, and what the others lack."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from donegate.reports import words
from donegate.tasks.desktop.task import BenchmarkTask
from donegate.tasks.part import Part
from donegate.text import counted

_GRADERS = {"donegate": "donegate", "evaluators": "--evaluators", "evaluate-url": "--evaluate-url"}


@dataclass(frozen=True)
class Gradable:
    tasks: Sequence[BenchmarkTask]
    left_out: Mapping[str, str]
    part: Part
    allows_side_effects: bool

    def can_be_gated(self, task: BenchmarkTask) -> bool:
        return self.allows_side_effects or not task.side_effects

    def as_json(self) -> dict[str, Any]:
        summary = {
            "graded": len(self.tasks),
            "gated": sum(map(self.can_be_gated, self.tasks)),
            "left_out": self.left_out,
            "part": self.part.model_dump(),
        }
        tasks = [
            {"task": task.name, "file": str(task.path), "graded_by": task.graded_by, "gated": self.can_be_gated(task)}
            for task in self.tasks
        ]
        return {"summary": summary, "tasks": tasks}

    def lines(self) -> Iterator[str]:
        for task in self.tasks:
            gate = "can be gated" if self.can_be_gated(task) else "can't be gated"
            yield f"{task.path}: graded by {_GRADERS[task.graded_by]}, {gate}"
        yield from self.left_out.values()
        yield ""
        counts = Counter[str](task.graded_by for task in self.tasks)
        graders = ", ".join(f"{counts[key]} by {name}" for key, name in _GRADERS.items() if key in counts)
        given = counted(len(self.tasks) + len(self.left_out), "task")
        yield f"{len(self.tasks)} of {given} can be graded{f': {graders}' if graders else ''}."
        if withheld := sum(not self.can_be_gated(task) for task in self.tasks):
            yield (
                f"{len(self.tasks) - withheld} can be gated. Checking the other {withheld} would disturb the work"
                " (see --done-gate-side-effects)."
            )
        yield from words.part_of_a_benchmark(self.part)
