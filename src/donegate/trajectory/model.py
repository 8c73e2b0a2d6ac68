"""A trajectory is a list of steps; a step is a message and the calls that came with it."""

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["read", "edit", "shell", "search", "other"]


@dataclass
class Call:
    tool: str
    """The tool's name, as the agent knows it."""
    kind: Kind = "other"
    arguments: dict[str, Any] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    command: str | None = None
    output: str = ""
    exit_code: int | None = None
    """None where the agent did not record one, or the command never ended."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """With the cached ones."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            sum(costs) if costs else None,
        )


@dataclass
class Step:
    source: Literal["user", "agent"]
    message: str = ""
    calls: list[Call] = field(default_factory=list)
    usage: Usage = Usage()


@dataclass
class Trajectory:
    agent: str = "unknown"
    version: str = "unknown"
    model: str | None = None
    steps: list[Step] = field(default_factory=list)

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.steps for call in step.calls]

    @property
    def agent_steps(self) -> int:
        return sum(step.source == "agent" for step in self.steps)

    @property
    def usage(self) -> Usage:
        return sum((step.usage for step in self.steps), Usage())
