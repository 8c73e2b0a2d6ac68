"""A repository's `donegate.toml`."""

from pydantic import Field

from donegate.files import Many, Patterns, Table
from donegate.judge.check import Check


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
