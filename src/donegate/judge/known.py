"""`donegate-baseline.json`: the failures that a team has recorded."""

from typing import Literal

from pydantic import Field

from donegate.files import Table, parse_json, validate
from donegate.judge.check import Check
from donegate.judge.results import Result


class KnownFailures(Table):
    format: Literal[1] = 1
    failing: dict[str, list[str]] = Field(default_factory=dict)
    """The tests' names, under each check's command."""

    @staticmethod
    def parse(text: str, source: str) -> "KnownFailures":
        return validate(KnownFailures, parse_json(text, source), source)

    @staticmethod
    def key(check: Check) -> str:
        return check.run if check.cwd == "." else f"{check.cwd}: {check.run}"

    def of(self, check: Check) -> set[str]:
        return set(self.failing.get(self.key(check), ()))


def among(known: set[str], result: Result) -> set[str]:
    """The failures that are known. A record may hold a test's full name, or the shorter one that its runner prints."""
    return {name for name, printed in result.failing.items() if name in known or printed in known}
