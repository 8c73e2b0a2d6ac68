"""A repository's `donegate.toml`."""

from typing import Literal

from pydantic import Field

from donegate.files import AnyCase, Many, Patterns, Table
from donegate.judge.check import Check


class ProjectSettings(Table):
    gate: Many[Check] = Field(min_length=1)
    protect: Patterns = ()
    check_timeout: float = Field(600, gt=0)
    max_overrides: int = Field(3, ge=0)
    always: bool = False
    """Check even when nothing has changed since the prompt."""
    mode: AnyCase[Literal["block", "warn"]] = "block"
    """With "warn" the agent is never sent back, and the user is told when it would have been."""

    @property
    def longest(self) -> float:
        """Seconds that a stop may take: each check on the work, once more, and on another tree."""
        return 3 * len(self.gate) * self.check_timeout
