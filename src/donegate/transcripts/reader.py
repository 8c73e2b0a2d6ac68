"""What the readers of all formats share: putting steps, calls and usage together as the records go by."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from donegate.text import shorten
from donegate.trajectory.model import Call, Step, Trajectory, Usage
from donegate.transcripts.node import Node
from donegate.transcripts.records import Unreadable

OnCall = Callable[[Call, Trajectory], None]
OUTPUT_LIMIT = 20_000
_FOR_NO_OUTPUT = ("(Bash completed with no output)", "(no output)")  # Claude Code's and OpenCode's


class Reader(ABC):
    agent = "unknown"

    def __init__(self, path: Path | None = None, on_call: OnCall | None = None) -> None:
        self.path = path
        self.on_call = on_call
        self.trajectory = Trajectory(self.agent)
        self.pending: dict[str, Call] = {}
        """The calls that have no result yet, by their ids."""
        self.replying = False
        """The model's reply is not over, so more words and calls belong to the same step."""
        self.latest: Step | None = None
        self.used = self.used_before_run = Usage()
        self.totals: dict[str | None, Usage] = {}
        self.opened = {path}
        self.steps_begun = 0
        self.tip = 0
        """The conversation goes on from the last of this many steps. After a rewind that is not the latest."""
        self._rewinds: list[range] = []

    @staticmethod
    @abstractmethod
    def recognises(record: Node) -> bool:
        """Whether only this format has such a record."""

    @abstractmethod
    def take(self, record: Node) -> None: ...

    def read(self, records: Iterable[Node]) -> Trajectory:
        for record in records:
            if isinstance(record.value, dict):
                self.take(record)
            else:
                self.trajectory.unread_lines += 1
        self.close()
        return self.trajectory

    def close(self) -> None:
        for key in list(self.pending):
            self.report(self.pending.pop(key))
        self.trajectory.rewound = _left_behind(self._rewinds)

    # Steps

    def prompt(self, message: str = "") -> None:
        """Streams don't repeat what a run was started with, so there the message is empty."""
        steps = self.trajectory.steps
        if steps and steps[-1].source == "user" and not steps[-1].message:
            steps[-1].message = message
        else:
            self._append(Step("user", message))
        self.replying = False

    def step(self, *, new: bool = False) -> Step:
        """The reply that the model is giving."""
        if new or not self.replying or not self.latest:
            self.latest = Step("agent")
            self._append(self.latest)
            self.trajectory.error = None  # The work went on.
            self.replying = True
        return self.latest

    def _append(self, step: Step) -> None:
        self.trajectory.steps.append(step)
        self.tip = self.steps_begun = self.steps_begun + 1

    def go_back(self, tip: int) -> None:
        """The user has rewound the conversation to where it was at that `tip`."""
        if tip != self.tip:
            self._rewinds.append(range(tip, self.steps_begun))
            self.tip, self.replying = tip, False

    def say(self, words: str, separator: str = "\n") -> None:
        step = self.step()
        step.message += separator + words if step.message and words else words

    def conclude(self, words: str = "") -> None:
        """For agents that end with a call: the words that came with it are the closing ones."""
        last = self.latest or self.step()
        words = words or last.message
        if last.calls:
            last.message = "" if last.message == words else last.message
            last = self.step(new=True)
        last.message = words
        self.replying = False

    def fail(self, message: str, status: object = None) -> None:
        message = shorten(message, OUTPUT_LIMIT) or "the model's API failed"
        self.trajectory.error = message if not status or str(status) in message else f"{status}: {message}"

    # Calls

    def begin(self, key: str, call: Call, step: Step | None = None) -> None:
        (step or self.step()).calls.append(call)
        self.expect(key, call)

    def expect(self, key: str, call: Call) -> None:
        if key in self.pending:
            self.report(self.pending[key])
        self.pending[key] = call

    def finish(self, key: str, output: str, exit_code: int | None = None, failed: bool = False) -> None:
        if call := self.pending.pop(key, None):
            call.output, call.failed = "" if output in _FOR_NO_OUTPUT else shorten(output, OUTPUT_LIMIT), failed
            call.exit_code = exit_code if call.command is not None else None
            self.report(call)

    def report(self, call: Call) -> None:
        if call.cwd == self.trajectory.workdir:
            call.cwd = None
        if self.on_call:
            self.on_call(call, self.trajectory)

    # Sub-agents

    def subagent(self, path: Path, source: Callable[[Path], Iterable[Node]]) -> Trajectory | None:
        """Read a neighbouring file, if it is there. Each is read once, so files that name each other do no harm."""
        if path not in self.opened:
            self.opened.add(path)
            with suppress(OSError, Unreadable):
                return self.child(path).read(source(path))
        return None

    def child(self, path: Path | None) -> "Reader":
        child = type(self)(path, lambda call, _: self.report(call))
        child.opened, child.trajectory.workdir = self.opened, self.trajectory.workdir
        return child

    def adopt(self, child: Trajectory | None, step: Step, parent: Call | None) -> None:
        if child:
            for call in child.calls:
                call.subagent = True
            insert_after(step, parent, child.calls)
            self.spend(child.usage, step)
            self.trajectory.unread_lines += child.unread_lines

    # Usage

    def spend(self, usage: Usage, step: Step | None = None) -> None:
        if usage != Usage():
            step = step or self.latest or self.step()
            step.usage += usage
            self.used += usage

    def reach(self, total: Usage) -> None:
        """The program says that this much was used so far. What no step accounts for goes to the latest."""
        missing = beyond(total, self.used)
        newly_priced = self.latest and self.used.cost_usd is None
        if newly_priced or missing.input_tokens or missing.output_tokens or missing.cached_tokens or missing.cost_usd:
            self.spend(missing)

    def end_run(self, usage: Usage) -> None:
        self.reach(self.used_before_run + usage)
        self.used_before_run = self.used
        self.replying = False

    def growth(self, total: Usage) -> Usage:
        """One run's share of a total that spans all runs of its session."""
        before = self.totals.get(self.trajectory.session_id, Usage())
        self.totals[self.trajectory.session_id] = total
        return beyond(total, before) if total.input_tokens >= before.input_tokens else total


def _left_behind(rewinds: list[range]) -> list[range]:
    """A rewind doesn't count if a later one returns to the branch that it left."""
    left: list[range] = []
    for rewind in reversed(rewinds):
        if not left or rewind.stop < left[-1].start:
            left.append(rewind)
    return left


def beyond(total: Usage, part: Usage) -> Usage:
    return Usage(
        max(total.input_tokens - part.input_tokens, 0),
        max(total.output_tokens - part.output_tokens, 0),
        max(total.cached_tokens - part.cached_tokens, 0),
        None if total.cost_usd is None else max(total.cost_usd - (part.cost_usd or 0), 0),
    )


def chat_usage(usage: Node, cost: float | None = None) -> Usage:
    """From a reply of an OpenAI-compatible API."""
    return Usage(
        (usage["prompt_tokens"] or usage["input_tokens"]).count,
        (usage["completion_tokens"] or usage["output_tokens"]).count,
        (usage["prompt_tokens_details"] or usage["input_tokens_details"])["cached_tokens"].count,
        cost,
    )


def insert_after(step: Step, earlier: Call | None, calls: list[Call]) -> None:
    end = len(step.calls)
    place = next((index for index in range(end, 0, -1) if step.calls[index - 1] is earlier), end)
    step.calls[place:place] = calls


def file_name(identifier: Node) -> str:
    """An id as part of a path. It must not lead out of the folder."""
    return identifier.string if re.fullmatch(r"[\w-]{1,100}", identifier.string, re.ASCII) else ""
