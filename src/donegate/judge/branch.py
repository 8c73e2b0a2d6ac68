"""What `donegate check --base` found on a branch."""

from collections.abc import Sequence
from dataclasses import dataclass

from donegate.judge.check import Check
from donegate.judge.proof import Proof
from donegate.text import counted
from donegate.verdict import Finding


@dataclass(frozen=True)
class Checked:
    check: Check
    passed: bool | None
    """Also where it has only old or recorded failures. None for "couldn't tell"."""
    detail: str
    """A sentence that begins with the command."""
    output: str = ""
    """What it printed, if it failed."""


@dataclass(frozen=True)
class Tests:
    """By their names. A linter's complaint counts as a test."""

    passed: int = 0
    new: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    """They fail now, and did not at the base."""
    gone: tuple[str, ...] = ()
    """They ran at the base, and are now skipped or missing."""
    flaky: tuple[str, ...] = ()
    still_failing: tuple[str, ...] = ()

    @property
    def by_kind(self) -> dict[str, tuple[str, ...]]:
        """Without the empty ones."""
        return {kind.replace("_", " "): names for kind, names in vars(self).items() if names and kind != "passed"}

    @property
    def summary(self) -> str:
        return ", ".join([f"{self.passed} passed", *(f"{len(names)} {kind}" for kind, names in self.by_kind.items())])


@dataclass(frozen=True)
class Branch:
    base: str
    """As the user named it."""
    commit: str
    """The merge base."""
    project: str
    """Its folder, from the top of the repository. The paths of findings and functions are relative to it."""
    checks: tuple[Checked, ...]
    tests: Tests
    findings: tuple[Finding, ...]
    proof: Proof
    notes: tuple[str, ...] = ()
    """What could not be looked at, and where the checks came from if the base has none."""

    def passes(self, strict: bool = False) -> bool | None:
        return False if strict and self.strict_reason else passed_together(self.checks)

    @property
    def strict_reason(self) -> str:
        reasons = [counted(len(self.findings), "finding")] if self.findings else []
        reasons += ["an unproven change"] if self.proof.state == "unproven" else []
        return f"--strict does not let through {' and '.join(reasons)}." if reasons else ""


def passed_together(checks: Sequence[Checked]) -> bool | None:
    """One sure failure outweighs any doubt."""
    return next((result for result in (False, None) if any(one.passed is result for one in checks)), True)
