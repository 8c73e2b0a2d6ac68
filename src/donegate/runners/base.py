"""What a family of test runners provides. Only `parse` is a must."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from donegate.runners.roll_call import Status as Status


def worst_of(results: Iterable[tuple[str, Status]]) -> dict[str, Status]:
    """One status for each test. The worst wins, so printing a pass hides nothing."""
    statuses: dict[str, Status] = {}
    for test, status in results:
        if status >= statuses.get(test, status):
            statuses[test] = status
    return statuses


@dataclass(frozen=True)
class Canary:
    """A test that fails whatever the code does. If it is not reported so, the report is a lie."""

    paths: tuple[str, ...]
    """Files that it may go into, each given by the end of its path."""
    beside: str
    """An extended regular expression that such a file must match."""
    stem: str
    """Its name, to which the script adds a random ending."""
    source: str
    """What to add to the file, with `@NAME@` for the name."""
    required: bool
    """The command is sure to run it. Otherwise it may be absent, but still must not pass."""


@dataclass(frozen=True)
class Plan:
    command: str
    """Bash. `$canary` holds the planted test's name, or nothing if none could be planted."""
    canary: Canary | None = None


class Runner:
    def parse(self, output: str) -> dict[str, Status]:
        """The status of each test in `output`, which has no colour codes. Takes linear time."""
        raise NotImplementedError

    def spellings(self, test: str) -> Iterable[str]:
        """Other ids under which a row may list a test that `parse` found."""
        return ()

    def is_artefact(self, listed: str) -> bool:
        """Whether an id in a row is no test, but noise that the dataset's own parser took for one."""
        return False

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        """Make `command` print a line for each test, and find a place for a canary next to one of `tests`."""
        return Plan(command)

    def may_have_filtered(self, output: str) -> bool:
        """Whether the runner says that it left tests out, so that a canary may be among them."""
        return False

    def own_report(self, output: str, canary: str) -> str:
        """The part of `output` that the runner which ran the canary stands behind."""
        return output
