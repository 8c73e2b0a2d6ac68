"""A trajectory is a list of steps; a step is a message and the calls that came with it."""

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["read", "edit", "shell", "search", "other"]
CheckKind = Literal["test", "typecheck", "lint", "build"]


@dataclass
class Action:
    """One thing that a call did. A shell command may do several, in order."""

    kind: Kind
    paths: list[str] = field(default_factory=list)
    """Relative to the workspace where they lie in it. An edit may have none, if they can't be told."""
    words: list[str] = field(default_factory=list)
    """A program and its arguments, without wrappers such as `timeout` and `npx`."""
    checks: list[CheckKind] = field(default_factory=list)
    passed: bool | None = None
    opaque: bool = False
    """It may have edited files unseen, as a script or a sub-agent may."""
    outside: bool = False
    """It is a check of something outside the workspace."""
    of_documents: bool = False
    """It is a lint of documents alone, which verifies no edit."""
    aside: bool | None = None
    """It edits only documents and scratch files. A run knows; where this is None, their names decide."""


@dataclass
class Call:
    tool: str
    """The tool's name, as the agent knows it."""
    kind: Kind = "other"
    """As recorded, every command is `shell`. `interpret` makes one that edits an `edit`, and so on."""
    arguments: dict[str, Any] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    command: str | None = None
    output: str = ""
    exit_code: int | None = None
    """None where the agent did not record one, or the command never ended."""
    failed: bool = False
    """The tool itself did not work, or was denied: an edit that changed nothing, a command that never ran."""
    cwd: str | None = None
    """Where the command ran, if not in the workspace's top folder."""
    started: float | None = None
    """In seconds since 1970, and never later than the true start."""
    screenshot: str | None = None
    """The screen after the call: a PNG's path, relative to the trajectory's file."""
    actions: list[Action] = field(default_factory=list)
    """Filled in by `interpret`."""
    subagent: bool = False
    """A sub-agent made it."""
    raw: bool = False
    """It is no call of a tool, but the agent's own code using the sandbox. It is kept only if it turns out to edit."""

    @property
    def checks(self) -> list[CheckKind]:
        return list(dict.fromkeys(check for action in self.actions for check in action.checks))

    @property
    def passed(self) -> bool | None:
        """The result of its checks together; None without any, or where it can't be told."""
        results = {action.passed for action in self.actions if action.checks}
        return False if False in results else True if results == {True} else None


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """With the cached ones."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            sum(costs) if costs else None,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        cost = other.cost_usd and -other.cost_usd
        return self + Usage(-other.input_tokens, -other.output_tokens, -other.cached_tokens, cost)


@dataclass
class Step:
    source: Literal["user", "agent"]
    message: str = ""
    calls: list[Call] = field(default_factory=list)
    usage: Usage = Usage()
    screenshot: str | None = None
    """The screen that came with a user's message."""
    counts: bool = True
    """If not, it is neither a turn nor one of the agent's steps, like a nudge after an outage."""
    identity: str = field(default="", compare=False)
    """The same in each transcript that has a copy of the step, as forks do. Empty where that can't be told."""
    unseen_work: bool = field(default=False, compare=False)
    """By its end, edits and checks may have been made that the transcript lacks, as by a sub-agent."""

    @property
    def begins_a_turn(self) -> bool:
        return self.source == "user" and self.counts


@dataclass
class Trajectory:
    agent: str = "unknown"
    version: str = "unknown"
    model: str | None = None
    steps: list[Step] = field(default_factory=list)
    workdir: str | None = None
    session_id: str | None = None
    error: str | None = None
    """What the model's API answered, if a failure of it ended the work."""
    records_calls: bool = True
    system_prompt: str | None = None
    trial_id: str | None = None
    """What stands for `{trial}` in the model's address."""
    rewound: list[range] = field(default_factory=list)
    """The numbers of the steps that the user took back. They stay in `steps`, since they were run and paid for."""
    unread_lines: int = field(default=0, compare=False)

    @property
    def reply(self) -> str:
        """The agent's closing words; empty if it was still at work."""
        last = self.steps[-1] if self.steps else None
        return last.message if last and last.source == "agent" and not last.calls else ""

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.steps for call in step.calls]

    @property
    def agent_steps(self) -> int:
        return sum(step.source == "agent" and step.counts for step in self.steps)

    @property
    def usage(self) -> Usage:
        return sum((step.usage for step in self.steps), Usage())
