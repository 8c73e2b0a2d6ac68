"""A transcript of any size in little memory: its calls and messages wait in a temporary file."""

import os
import pickle
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO

from donegate.text import shorten
from donegate.trajectory.model import Call, Step

_RECENT = 200
"""So many steps stay as they are, since a reader may still add to them."""


@dataclass
class _Folded(Step):
    """Stands for a run of finished steps, and has their usage."""

    places: "array[int]" = field(default_factory=lambda: array("q"))


class Spool:
    """One transcript's steps and calls, kept in a file that others must not reach."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.places = array("q")
        self.loose: dict[int, tuple[Call, int]] = {}
        """The calls that are in the file while their steps are not, by identity."""
        self.seen = 0

    def add(self, call: Call, steps: list[Step]) -> None:
        """Moves a call that has its result into the file, and with it the steps that lie far behind."""
        call.output, call.arguments = "", {}
        self.loose[id(call)] = call, self._put(call)
        call.command, call.paths, call.actions = None, [], []
        for step in steps[-3:-1]:
            if step.calls or step.source == "user":  # Any other may close a turn, and is judged whole.
                step.message = brief(step.message)
        if len(steps) > self.seen + 2 * _RECENT:
            kept = steps[max(self.seen - 1, 0) : self.seen]
            for step in steps[self.seen : -_RECENT]:
                self._fold(step, kept)
            steps[max(self.seen - 1, 0) : -_RECENT] = kept
            self.seen = len(steps) - _RECENT

    def close(self, steps: list[Step]) -> None:
        for step in steps:
            self.places.extend(step.places if isinstance(step, _Folded) else self._places(step))
        self.loose.clear()

    def edit_calls(self) -> Iterator[Call]:
        """Each call in turn. It is stored again with whatever was changed in it."""
        for index, place in enumerate(self.places):
            if isinstance(event := _load(self.file, place), Call):
                yield event
                self.file.seek(0, os.SEEK_END)
                self.places[index] = self._put(event)

    def _fold(self, step: Step, kept: list[Step]) -> None:
        # A result, or the calls of a sub-agent in the background, may come at any later time.
        if isinstance(step, _Folded) or any(id(call) not in self.loose or call.kind == "other" for call in step.calls):
            kept.append(step)
            return
        if not kept or not isinstance(folded := kept[-1], _Folded):
            kept.append(folded := _Folded(step.source))
        folded.places.extend(self._places(step))
        folded.usage += step.usage
        step.message, step.calls = "", []  # A reader may hold on to the step.

    def _places(self, step: Step) -> list[int]:
        places = [self.loose.pop(id(call))[1] for call in step.calls]
        step.calls = []
        return [self._put(step), *places]

    def _put(self, event: Call | Step) -> int:
        place = self.file.tell()
        pickle.dump(event, self.file)
        return place


def spooled_steps(file: IO[bytes], places: Iterable[int]) -> Iterator[Step]:
    """The steps that a `Spool` has put into a file, one at a time and with their calls."""
    step = None
    for place in places:
        event = _load(file, place)
        if isinstance(event, Step):
            if step:
                yield step
            step = event
        elif step:
            step.calls.append(event)
    if step:
        yield step


def _load(file: IO[bytes], place: int) -> Call | Step:
    file.seek(place)
    event: Call | Step = pickle.load(file)
    return event


def brief(message: str) -> str:
    """What was cut once is not cut again."""
    return (message if len(message) <= 700 else shorten(message, 600)).strip()
