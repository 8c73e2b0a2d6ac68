"""Any program as an agent: the message on its standard input, the reply on its standard output."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from donegate.agents.protocol import SIGNALS, Conversation, Environment, Stop
from donegate.errors import AgentError, InputError
from donegate.sandboxes.protocol import Access
from donegate.text import shorten

# The program, or the script behind an interpreter.
_PROGRAM = re.compile(
    r"""\s*(?:\S*?(?:python[\d.]*|node|(?:ba|z)?sh|ruby|perl)(?:\s+-[^cem\s]+)*\s+)?"""
    r"""("[^"$`]+"|'[^']+'|[^\s;&|<>]+)"""
)
_ERRORS = '"${TMPDIR:-/tmp}/donegate-agent-errors"'


class CommandAgent:
    def __init__(self, command: str) -> None:
        if not (program := _PROGRAM.match(command)):
            raise InputError("--agent command:CMD needs a command after the colon")
        self.command, self.access = command, Access()
        # It runs in the workspace, where a file of the user's would be neither found nor visible.
        name = os.path.expanduser(program[1].strip("\"'"))
        if os.path.isfile(name) and ("/" in name or program.start(1) > 0):
            path = os.path.abspath(name)
            self.command = command[: program.start(1)] + quote(path) + command[program.end(1) :]
            self.access = Access(folders=(Path(path),))

    def start(self, environment: Environment) -> Conversation:
        return _Conversation(environment, self.command)


@dataclass
class _Conversation:
    environment: Environment
    command: str

    async def send(self, message: str) -> Stop:
        sandbox = self.environment.sandbox
        command = f"bash -c {quote(self.command)} 2>{_ERRORS}"
        done = await sandbox.run(command, stdin=message.encode(errors="replace"))
        if done.exit_code in SIGNALS:
            return Stop(done.output, "limit")
        stop = Stop(done.output.strip())
        if done.exit_code == 0 or stop.ended == "gave_up":
            return stop
        said = (await sandbox.run(f"tail -c 2000 {_ERRORS}")).output.strip() or shorten(stop.reply, 2000)
        raise AgentError(f"the agent's command ended with exit code {done.exit_code}\n{said}".strip())
