"""A check's result, test by test."""

from dataclasses import dataclass
from enum import IntEnum


class Status(IntEnum):
    """From best to worst."""

    PASSED = 0
    XFAIL = 1
    SKIPPED = 2
    XPASS = 3
    FAILED = 4


@dataclass(frozen=True)
class Case:
    """One test with one set of parameters, or a file that failed to load."""

    name: str
    """For people. It stays the same from run to run, and from one copy of the workspace to the next."""
    status: Status
    file: str = ""
    """Relative to the workspace, or Go's package, or a Java class. Empty if the runner does not tell."""
    title: str = ""
    """The function's name or the test's own title, without class, suite or parameters. Empty for a whole file."""
    test: str = ""
    """For a case with parameters, its name without them."""
    printed: str = ""
    """Its name in the runner's list of failures, if that is another. `donegate-baseline.json` may hold this one."""


@dataclass(frozen=True)
class RollCall:
    cases: tuple[Case, ...] = ()
    """Two may have the same name."""
    unnamed_passes: int = 0
    """Some runners only count the tests that pass."""
    complaints: tuple[str, ...] = ()
    """Of linters and type checkers, without their line numbers."""
    finished: bool = False
    """Every runner ran all that it set out to, and each failure is among `cases` or `complaints`."""
    runners: tuple[str, ...] = ()
    """The names of those that were heard from."""

    @property
    def failed(self) -> list[Case]:
        return [case for case in self.cases if case.status is Status.FAILED]

    @property
    def passes(self) -> int:
        return self.unnamed_passes + sum(case.status is Status.PASSED for case in self.cases)
