"""A check, as a task or a project writes it."""

from shlex import quote

from pydantic import model_validator

from donegate.files import Many, Patterns, Table, Text, WorkspacePath


class Check(Table):
    run: Text
    cwd: WorkspacePath = "."
    when: Patterns = ()
    """The gate runs it only if one of these paths changed."""
    allow_no_tests: bool = False
    """Otherwise a known test runner that reports no test has failed, whatever its exit code."""
    report: Many[WorkspacePath] = ()
    """Patterns for the JUnit XML files that it writes, relative to `cwd`."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, check: object) -> object:
        if not isinstance(check, str | dict | Check):
            raise ValueError("a check is a command, or a table with the key `run`")
        return {"run": check} if isinstance(check, str) else check

    @property
    def command(self) -> str:
        return self.run if self.cwd == "." else f"cd ./{quote(self.cwd)} || exit\n{self.run}"
