"""What is known about a project, where a command alone does not say what it runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Project:
    files: Mapping[str, str] = field(default_factory=dict)
    """The text of each `package.json` and makefile, by its path in the workspace."""
    commands: tuple[str, ...] = ()
    """The task's own checks. One that is no known kind of check counts as a test."""
