"""What `donegate check` shows: in a terminal, as JSON, as Markdown, and as annotations on GitHub."""

from donegate.reports.branch.github import annotations, as_markdown, without_commands
from donegate.reports.branch.plain import as_json, checks_as_json, checks_for_the_terminal, for_the_terminal, line_for

__all__ = [
    "annotations",
    "as_json",
    "as_markdown",
    "checks_as_json",
    "checks_for_the_terminal",
    "for_the_terminal",
    "line_for",
    "without_commands",
]
