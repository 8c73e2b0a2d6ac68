"""A repository's `donegate.toml`."""

from typing import Literal

from pydantic import Field

from donegate.files import AnyCase, Many, Patterns, Table
from donegate.judge.check import Check


class ProjectSettings(Table):
    gate: Many[Check] = Field(min_length=1)
    protect: Patterns = ()
    check_timeout: float = Field(default=600, gt=0)
    max_overrides: int = Field(default=3, ge=0)
    always: bool = False
    """Check even when nothing has changed since the prompt."""
    mode: AnyCase[Literal["block", "warn"]] = "block"
    """With "warn" the agent is never sent back, and the user is told when it would have been."""
    proof: AnyCase[Literal["off", "report", "require"]] | None = None
    """If it is not given, the hook makes no proof and `check --base` does."""

    @property
    def proves(self) -> bool:
        return self.proof in ("report", "require")

    @property
    def longest(self) -> float:
        """Seconds that a stop may take: each check on the work, once more, and on another tree. And the proof."""
        return (3 * len(self.gate) + self.proves) * self.check_timeout
