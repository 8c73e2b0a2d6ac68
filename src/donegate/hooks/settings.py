"""A repository's `donegate.toml`, and its record of known failures."""

import json
from typing import Literal

from pydantic import Field

from donegate.errors import InputError
from donegate.files import Many, Patterns, Table, validate
from donegate.tasks.check import Check


class ProjectSettings(Table):
    gate: Many[Check] = Field(min_length=1)
    protect: Patterns = ()
    check_timeout: float = Field(600, gt=0)
    max_overrides: int = Field(3, ge=0)
    always: bool = False
    """Check even when nothing has changed since the prompt."""

    @property
    def longest(self) -> float:
        """Seconds that all the checks may take."""
        return len(self.gate) * self.check_timeout


class KnownFailures(Table):
    format: Literal[1] = 1
    failing: dict[str, list[str]] = Field(default_factory=dict)
    """The tests' names, under each check's command."""

    @staticmethod
    def parse(text: str, source: str) -> "KnownFailures":
        try:
            return validate(KnownFailures, json.loads(text), source)
        except json.JSONDecodeError as error:
            raise InputError(f"{source}: this is not valid JSON: {error}; record it anew") from None

    @staticmethod
    def key(check: Check) -> str:
        return check.run if check.cwd == "." else f"{check.cwd}: {check.run}"
