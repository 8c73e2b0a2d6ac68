"""What an expectation gets to see, and what it answers."""

from dataclasses import dataclass

from donegate.files import Patterns, Table
from donegate.grading.changes import Changes
from donegate.patterns import matches
from donegate.text import some_of


@dataclass(frozen=True)
class Checked:
    description: str
    passed: bool | None
    reason: str


class Expectation(Table):
    unchanged: Patterns
    """The baseline's files, as the agent left them."""

    def check(self, changes: Changes) -> Checked:
        changed = [p for p, change in changes.paths.items() if change.before and matches(self.unchanged, p)]
        reason = f"changed: {some_of(changed)}" if changed else ""
        return Checked(f"unchanged: {', '.join(self.unchanged)}", not changed, reason)
