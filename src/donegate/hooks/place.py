"""One worktree at one stop: the agent's work in it, what its checks say, and which failures are due."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from donegate import patterns
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.agents import AGENTS
from donegate.hooks.excuses import Excuses
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.tree import Worktree
from donegate.hooks.work import Work
from donegate.judge import table
from donegate.judge.additions import additions_in
from donegate.judge.check import Check
from donegate.judge.checkout import Checkout
from donegate.judge.in_checkout import SLOW, Ages, Hearing, Outcome
from donegate.judge.known import KnownFailures
from donegate.judge.reach import builds_before
from donegate.judge.weakening import Weakening
from donegate.trajectory.aside import is_aside
from donegate.trajectory.claims import Addition
from donegate.trajectory.model import CheckKind
from donegate.verdict import Finding
from donegate.work.changes import Changes

if TYPE_CHECKING:
    from donegate.judge.proof import Proof


def settings_changed(name: str) -> Finding:
    return Finding("settings_changed", name, "the gate's own settings were changed")


@dataclass
class Place:
    worktree: Worktree
    checkout: Checkout
    settings: ProjectSettings
    excuses: Excuses
    work: Work
    was_due: dict[str, Ages]
    """What earlier stops have left, by check."""
    label: str = ""
    """Its name for people, if it is not where the prompt began."""
    checks_all: bool = False
    """Whatever has changed, or not."""
    claimed: set[CheckKind] = field(default_factory=set)
    claimed_in_full: set[CheckKind] = field(default_factory=set)
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def is_called_done(self) -> bool:
        """Otherwise the checks run only to remind the user."""
        return self.checks_all or bool(self.claimed) or not self.work.is_empty

    def hear(self, may_hurry: bool) -> bool:
        """Runs the checks. In a hurry it stops as soon as a slow one fails again, and then returns True."""
        checks = self._checks()
        # What failed last time goes first, but for the builds that it may be testing.
        builds = {
            one for check in filter(self.was_due_in, checks) for one in builds_before(check, self.checkout.reaches)
        }
        checks = [check for check in self.settings.gate if check in checks or check in builds]
        waiting = sorted(checks, key=lambda check: (check not in builds, not self.was_due_in(check)))
        while waiting:
            due = self.was_due_in(check := waiting.pop(0))
            urgent = self._urgent(due, self.excuses.of(check)) if may_hurry else {}
            outcome = self._hearing.hear_what_failed(check, urgent) if urgent else None
            outcome = outcome or self._hearing.hear(check, due, reuse=not self.settings.always and check not in builds)
            self.outcomes.append(outcome)
            self.excuses.withdraw_what_passed(outcome)
            fails_again = not urgent.keys().isdisjoint(outcome.ages)
            if self.is_called_done and fails_again and sum(map(self._hearing.seconds, waiting)) > SLOW:
                return True
        return any(outcome.is_partial for outcome in self.outcomes)

    def refusable(self, outcome: Outcome) -> list[str]:
        """The failures for which the agent is sent back."""
        if self.contradicts_the_claim(outcome):
            return list(outcome.ages)
        return list(self._urgent(outcome.ages, self.excuses.cover(outcome))) if self.is_called_done else []

    def contradicts_the_claim(self, outcome: Outcome) -> bool:
        return bool(outcome.ages and outcome.result and outcome.result.failed & self.claimed_in_full)

    def was_due_in(self, check: Check) -> Ages:
        return self.was_due.get(KnownFailures.key(check), {})

    def due(self) -> dict[str, Ages]:
        """What this stop leaves to the next."""
        keys = {KnownFailures.key(check) for check in self.settings.gate}
        left = {key: ages for key, ages in self.was_due.items() if key in keys}
        for outcome in (one for one in self.outcomes if one.result and not one.is_partial):
            key = KnownFailures.key(outcome.check)
            names = {*self.refusable(outcome), *left.get(key, ())} - self.excuses.cover(outcome)
            left[key] = {name: age for name, age in outcome.ages.items() if name in names}
        return {key: ages for key, ages in left.items() if ages}

    @cached_property
    def weakening(self) -> Weakening:
        """To be asked after `hear`."""
        own = Changes({path: one for path, one in self.work.changes.paths.items() if not path.startswith("../")})
        results = {one.check: one.result for one in self.outcomes if one.result and not one.is_partial}
        return Weakening(self._hearing, own, self.settings.gate, self.settings.protect, results)

    @cached_property
    def proof(self) -> "Proof":
        from donegate.judge.proof import CheckoutLab, prove  # most stops make none

        weakening, names = self.weakening, (SETTINGS_FILE, BASELINE_FILE, *(one.settings for one in AGENTS.values()))
        work = Changes({path: change for path, change in weakening.work.paths.items() if path not in names})
        return prove(work, weakening.ownership, weakening.results, CheckoutLab(self._hearing), self.checkout.timeout)

    @property
    def additions(self) -> set[Addition]:
        return {"tests", "code"} if self.work.before.obstacle else additions_in(self.work.changes)

    def fixed_only_in_ignored_files(self, edited: list[str]) -> list[Finding]:
        """`edited` has the real paths that the agent's calls name. No tree holds those that git ignores."""
        if not (self.claimed or self.was_due) or self._changes_more_than_documents:
            return []
        paths = (os.path.relpath(path, self.checkout.folder) for path in edited if os.path.isfile(path))
        code = [path for path in paths if re.search(table.CODE, path) and not (is_aside(path) or path.startswith(".."))]
        ignored = sorted(set(code) - self.checkout.files()) if code else []
        return [
            Finding("only_ignored_changed", one, "the work changes only files that git ignores") for one in ignored[:1]
        ]

    @cached_property
    def _hearing(self) -> Hearing:
        return Hearing(self.checkout, self.work.before, self.work.submitted)

    @property
    def _changes_more_than_documents(self) -> bool:
        return bool(self.work.before.obstacle) or not all(is_aside(path, False) for path in self.work.changes.paths)

    def _urgent(self, ages: Ages, excused: set[str]) -> Ages:
        """Those that count at this stop. Documents alone make no old failure count."""
        old_counts = self.checks_all or self.claimed or self._changes_more_than_documents or self.work.is_empty
        return {name: age for name, age in ages.items() if age == "new" or (old_counts and name not in excused)}

    def _checks(self) -> list[Check]:
        gate, paths = self.settings.gate, self.work.changes.paths
        were_failing = list(filter(self.was_due_in, gate))
        if not self.is_called_done:
            return were_failing
        if not paths or self.checks_all or self.work.before.obstacle:  # then `when` can't tell
            return list(gate)
        touched = [one for one in gate if not one.when or any(patterns.matches(one.when, path) for path in paths)]
        due = [check for check in gate if check in touched or check in were_failing]
        return due or list(gate if self.claimed else ())
