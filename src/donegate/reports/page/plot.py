"""Tasks by their pass rates at the first "done" and at the end. Those in one place share a numbered point."""

import math
from collections import defaultdict
from dataclasses import dataclass

from donegate.reports.figures import TaskFigures
from donegate.text import some_of

_MOST_STEPS = 10  # any finer, and neighbours would cover each other's numbers


@dataclass
class Point:
    first: float
    final: float
    count: int
    names: str


@dataclass
class Plot:
    points: list[Point]
    rounded: bool


def plot(tasks: list[TaskFigures]) -> Plot:
    tasks = [task for task in tasks if task.first[1] and task.final[1]]
    exact = math.lcm(*{trials for task in tasks for _, trials in (task.first, task.final)})
    steps = min(exact, _MOST_STEPS)
    places: defaultdict[tuple[float, float], list[str]] = defaultdict(list)
    for task in tasks:
        first, final = (round(steps * passes / trials) / steps for passes, trials in (task.first, task.final))
        places[first, final].append(task.task)
    return Plot([Point(*place, len(names), some_of(names)) for place, names in places.items()], steps != exact)
