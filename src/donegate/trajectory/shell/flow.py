"""The ways through a script, and what its exit code proves about them."""

from typing import NamedTuple

Point = int | None
"""A place in the script. None is one that can't be reached."""


class Ends(NamedTuple):
    """Where a command leaves off if it succeeds, and where if it fails."""

    ok: Point = None
    failed: Point = None


class Flow:
    START = 0

    def __init__(self) -> None:
        self._sources: list[list[int]] = [[]]

    def after(self, *points: Point) -> Point:
        """A new point, reached from any of these."""
        if not (sources := [point for point in points if point is not None]):
            return None
        self._sources.append(sources)
        return len(self._sources) - 1

    def fork(self, *points: Point) -> Ends:
        return Ends(self.after(*points), self.after(*points))

    def merge(self, *ends: Ends) -> Ends:
        return Ends(self.after(*(end.ok for end in ends)), self.after(*(end.failed for end in ends)))

    def unavoidable(self, end: Point) -> set[int]:
        """The points on every way to `end`. Ways lead only upward, so these are the ones that none leaps over."""
        if end is None:
            return set()
        on_a_way, lowest, found = {end}, end, set()
        for point in range(end, -1, -1):
            if point in on_a_way:
                if lowest == point:
                    found.add(point)
                on_a_way.update(self._sources[point])
                lowest = min([lowest, *self._sources[point]])
        return found
