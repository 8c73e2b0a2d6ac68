"""One check, and what its result means. Tasks and the hooks judge by the same rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from shlex import quote

from pydantic import model_validator

from donegate.files import Patterns, Table, Text, WorkspacePath
from donegate.runners.summaries import read_summary
from donegate.sandboxes.protocol import Completed
from donegate.text import shorten, some_of, without_colour
from donegate.trajectory.interpret import hidden_failure
from donegate.trajectory.project import Project

_NOT_INSTALLED = re.compile(
    r"(?<![\w./+-])(?P<program>[\w.+-]{1,80}): (?:(?:command )?not found|No such file or directory)$"
    r"|: No module named '?(?P<runner>pytest|mypy|ruff|tox|nox|coverage)'?$"
    r"|(?P<installed>(?:\.venv|node_modules)/[\w./-]{1,80}): No such file",
    re.MULTILINE,
)


class Check(Table):
    run: Text
    cwd: WorkspacePath = "."
    when: Patterns = ()
    """The gate runs it only if one of these paths changed."""
    allow_no_tests: bool = False
    """Otherwise a known test runner that reports no test has failed, whatever its exit code."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, check: object) -> object:
        if not isinstance(check, str | dict | Check):
            raise ValueError("a check is a command, or a table with the key `run`")
        return {"run": check} if isinstance(check, str) else check

    @property
    def command(self) -> str:
        return self.run if self.cwd == "." else f"cd ./{quote(self.cwd)} || exit\n{self.run}"

    def failure(self, done: Completed, project: Project, timeout: float) -> "Failure | None":
        if done.timed_out:
            return Failure(self, done, f"did not finish in {timeout:g} s")
        if done.exit_code != 0:
            return Failure(self, done, f"failed with exit code {done.exit_code}")
        hidden = hidden_failure(self.command, done.output, project, self.allow_no_tests)
        return Failure(self, done, f"exited with 0, but {hidden}") if hidden else None


@dataclass(frozen=True)
class Failure:
    check: Check
    done: Completed
    how: str

    def describe(self, names: Sequence[str] | None = None) -> str:
        failing = list(read_summary(self.done.output).failing if names is None else names)
        return f"`{self.check.run}` {self.how}{': ' + some_of(failing) if failing else '.'}"


def outputs(failures: Sequence[Failure], limit: int) -> str:
    share = limit // max(1, len(failures))
    return "\n".join(f"$ {one.check.run}\n{shorten(without_colour(one.done.output), share)}" for one in failures)


def not_installed(done: Completed) -> str | None:
    """The program that a command says it lacks."""
    ending = done.output[-2000:]
    if not (match := _NOT_INSTALLED.search(ending)):
        return None
    return match[match.lastgroup or 0] if match["runner"] or done.exit_code == 127 or "Error 127" in ending else None
