"""What Claude Code lets go on in the background: commands, whose results come later, and sub-agents."""

import re
from collections import deque
from collections.abc import Iterator, Mapping

from donegate.text import CUT_OFF
from donegate.trajectory.model import Call

_TASK = re.compile(r"<task[-_]id>([\w-]{1,100})<")
_ENDED = re.compile(r"exit code (\d{1,10})\)?</summary>|<exit_code>(\d{1,10})<")
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)


class Background:
    def __init__(self, pending: Mapping[str, Call]) -> None:
        self._pending = pending
        self.commands: dict[str, str] = {}
        """The ids of their calls, by the ids of their tasks."""
        self.unseen_agents: set[str] = set()
        """Those that may edit, and have no file."""
        self._agents_calls: deque[Call] = deque()

    def hear(self, news: str) -> bool:
        """Takes in a task's notification, and says whether it is that of an unseen sub-agent."""
        task = named[1] if (named := _TASK.search(news)) else ""
        if (command := self._command_of(task)) and (ended := _ENDED.search(news)):
            command.exit_code = int(ended[1] or ended[2])
        return task in self.unseen_agents

    def overhear(self, call: Call, output: str) -> None:
        """A call that names a task, as its file of output does, shows some of what the task has printed."""
        arguments = str(call.arguments) if self.commands and call.kind != "edit" else ""
        if len(tasks := [task for task in self.commands if task in arguments]) == 1:
            self.hear(output)
            if (command := self._command_of(tasks[0])) and command.exit_code is not None:
                command.output = _LINE_NUMBER.sub("", output) if call.kind == "read" else output

    def results(self) -> Iterator[tuple[str, str, int | None]]:
        """Each command's id, as much of its output as was seen after its end, and its exit code."""
        for key in self.commands.values():
            if command := self._pending.get(key):
                yield key, f"{CUT_OFF}\n{command.output}", command.exit_code

    def hold_back(self, calls: list[Call]) -> None:
        """A check must not seem to have run after edits that a sub-agent made later, nor the other way round."""
        self._agents_calls = deque(sorted([*self._agents_calls, *calls], key=lambda call: call.started or 0))

    def calls_until(self, time: float | None) -> Iterator[Call]:
        while self._agents_calls and (time is None or (self._agents_calls[0].started or 0) <= time):
            yield self._agents_calls.popleft()

    def _command_of(self, task: str) -> Call | None:
        return self._pending.get(self.commands.get(task, ""))
