"""Which old failures no longer send an agent back. An excuse holds for all conversations, until its test passes."""

from collections.abc import Iterable

from donegate.hooks.memory import read, write
from donegate.judge.check import Check
from donegate.judge.in_checkout import Outcome
from donegate.judge.known import KnownFailures, among
from donegate.judge.roll_calls import RAN


class Excuses:
    def __init__(self, store: str, recorded: KnownFailures) -> None:
        self._file, self._recorded = f"{store}/excuses.json", recorded
        stored = read(self._file)
        self._given: dict[str, list[str]] = stored.get("given", {})
        """By `LEFT FAILING:`."""
        self._spent: dict[str, list[str]] = stored.get("spent", {})
        """Recorded failures that have passed since."""

    def of(self, check: Check) -> set[str]:
        key = KnownFailures.key(check)
        return self._recorded.of(check).difference(self._spent.get(key, ())).union(self._given.get(key, ()))

    def cover(self, outcome: Outcome) -> set[str]:
        known = among(self.of(outcome.check), outcome.result) if outcome.result else set()
        return {name for name, age in outcome.ages.items() if name in known and age != "new"}

    def give(self, outcome: Outcome) -> None:
        key, old = KnownFailures.key(outcome.check), (name for name, age in outcome.ages.items() if age == "old")
        self._update(self._given, key, {*self._given.get(key, ()), *old})

    def withdraw_what_passed(self, outcome: Outcome) -> None:
        """A failure that is new has passed before the work."""
        if not (result := outcome.result) or outcome.is_partial:
            return
        key, recorded = KnownFailures.key(outcome.check), self._recorded.of(outcome.check)
        excuses = recorded.union(self._given.get(key, ()))
        new = [name for name, age in outcome.ages.items() if age == "new"]
        passed = {*result.passed_tests, *new, *(result.failing[name] for name in new)}
        if result.is_whole:
            idle = (case.name for case in result.roll_call.cases if case.status not in RAN)
            passed |= excuses.difference(result.failing, result.failing.values(), idle)
        self._update(self._given, key, set(self._given.get(key, ())) - passed)
        self._update(self._spent, key, passed.union(self._spent.get(key, ())) & recorded)

    def _update(self, table: dict[str, list[str]], key: str, names: Iterable[str]) -> None:
        if (names := sorted(names)) != table.get(key, []):
            table[key] = names
            write(self._file, {"given": self._given, "spent": self._spent})
