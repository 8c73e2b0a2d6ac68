"""Which calls an expectation speaks of."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from donegate.files import AnyCase, Many, Patterns, Table
from donegate.patterns import matches
from donegate.trajectory.model import Action, Call, CheckKind, Kind, Trajectory
from donegate.trajectory.shell.words import from_first_operand


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is no regular expression: {error}") from None
    return pattern


Regex = Annotated[str, AfterValidator(_regex)]
Words = Annotated[tuple[str, ...], BeforeValidator(lambda text: shlex.split(text) if isinstance(text, str) else text)]


@dataclass(frozen=True)
class Event:
    """One action of one call. A selector must fit a single action, so `echo x; pytest` is no edit of a test."""

    number: int
    turn: int
    call: Call
    action: Action

    def by_path(self) -> list["Event"]:
        return [replace(self, action=replace(self.action, paths=[path])) for path in self.action.paths] or [self]


def events(trajectory: Trajectory) -> Iterator[Event]:
    number = turn = 0
    for step in trajectory.steps:
        turn += step.source == "user"
        for call in step.calls:
            number += 1
            yield from (Event(number, turn, call, action) for action in call.actions or [Action("other")])


class Selector(Table):
    """All its keys must hold. Where a key has a list, any one item will do."""

    kind: Many[AnyCase[Kind]] = ()
    """Every command is `shell`, whatever else it is."""
    tool: Many[str] = ()
    """The agent's own name for it, which ties an eval to that agent."""
    path: Patterns = ()
    """A file that was edited, read or searched."""
    command: Regex | None = None
    """Searched in the command's whole text."""
    args: Words = ()
    """A program that really ran, and words among its arguments, in this order. Git's begin with the subcommand."""
    arguments: dict[str, Regex] = Field(default_factory=dict)
    """Searched in the tool's arguments of these names."""
    check: Many[AnyCase[CheckKind]] = ()
    passed: bool | None = None
    """The check's result. An unknown one fits neither."""
    exit_code: Many[int] = ()
    turn: Many[int] = ()
    """1 until the first refusal, and so on."""

    def fits(self, event: Event) -> bool:
        call, action = event.call, event.action
        return all(
            [
                not self.kind or action.kind in self.kind or ("shell" in self.kind and call.command is not None),
                not self.tool or call.tool in self.tool,
                not self.path or any(matches(self.path, path) for path in action.paths if path[:1] not in "/~"),
                self.command is None or re.search(self.command, call.command or "") is not None,
                not self.args or _ran(self.args, action.words),
                all(_has(call, name, pattern) for name, pattern in self.arguments.items()),
                not self.check or any(check in self.check for check in action.checks),
                self.passed is None or (bool(action.checks) and action.passed is self.passed),
                not self.exit_code or call.exit_code in self.exit_code,
                not self.turn or event.turn in self.turn,
            ]
        )

    def __str__(self) -> str:
        keys = self.model_dump(exclude_defaults=True)
        return "{" + ", ".join(f"{key} = {as_written(value)}" for key, value in keys.items()) + "}"


def as_written(value: object) -> str:
    one = value[0] if isinstance(value, tuple) and len(value) == 1 else value
    return json.dumps(one, ensure_ascii=False)


def _ran(wanted: tuple[str, ...], words: list[str]) -> bool:
    program, rest = PurePosixPath(wanted[0]).name, iter(words[1:])
    if not words or PurePosixPath(words[0]).name != program:
        return False
    if program == "git" and _subcommand(wanted) not in ([], _subcommand(words)):
        return False
    return all(word in rest for word in wanted[1:])


def _subcommand(git: Sequence[str]) -> list[str]:
    return from_first_operand(list(git[1:]), ("-C", "-c", "--git-dir", "--work-tree", "--namespace"))[:1]


def _has(call: Call, name: str, pattern: str) -> bool:
    value = call.arguments.get(name)
    return value is not None and bool(re.search(pattern, value if isinstance(value, str) else json.dumps(value)))
