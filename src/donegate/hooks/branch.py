"""`donegate check --base`: all that has changed since the merge base, judged as the hook judges a stop."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from donegate.errors import CheckError, InputError
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.base import Base
from donegate.hooks.excuses import Excuses
from donegate.hooks.place import Place, settings_changed
from donegate.hooks.session import memory_of
from donegate.hooks.tree import Worktree, top_of, without_git_variables, worktrees_beside
from donegate.hooks.work import work_in
from donegate.judge.branch import Branch, Checked, Tests
from donegate.judge.checkout import Checkout
from donegate.judge.in_checkout import Outcome
from donegate.judge.known import KnownFailures, among
from donegate.judge.proof import Proof
from donegate.judge.results import Result, named
from donegate.judge.roll_calls import absent
from donegate.text import counted


def judge_branch(here: Path, ref: str) -> Branch:
    if not (top := top_of(str(here))):
        raise InputError(f"--base: {here} is not in a git repository")
    with TemporaryDirectory(prefix="donegate-") as scratch:
        worktree = Worktree(top, scratch)
        base = Base.of(worktree, ref, here)
        place = _place(worktree, base, scratch)
        place.hear(may_hurry=False)
        checks = tuple(_checked(outcome, base.recorded) for outcome in place.outcomes)
        earlier, doubts = _at_the_base(place)
        in_runs, doubt = place.weakening.seen_in_runs()
        own = [settings_changed(name) for name in (SETTINGS_FILE, BASELINE_FILE) if name in place.work.changes.paths]
        findings = (*own, *place.weakening.seen_in_files(), *in_runs)
        if any(one.passed is False for one in checks):
            proof = Proof("unknown", doubt="the checks fail")
        elif base.settings.proof == "off":
            proof = Proof("unknown", doubt=f"{SETTINGS_FILE} has it switched off")
        else:
            proof = place.proof
        notes = [base.note, *(_sentence(one) for one in dict.fromkeys([*doubts, doubt]) if one)]
        notes += [] if checks else ["No check applies to the files that changed."]
        tests = _tests(place, earlier)
    return Branch(ref, base.merge_base, base.project, checks, tests, findings, proof, tuple(filter(None, notes)))


def _place(worktree: Worktree, base: Base, scratch: str) -> Place:
    top, now = worktree.top, worktree.name()
    start = worktree.tree_of(base.merge_base), worktree.moves()
    work = work_in(worktree, base.project, start, now, time.time(), is_the_agents=lambda path: True)
    checkout = Checkout(
        Path(top),
        Path(top, base.project),
        without_git_variables(),
        base.settings.check_timeout,
        Path(memory_of(top).store_of(top)),
        partial(worktree.files_under, base.project),
        main=Path(worktrees_beside(top)[0]),
        gate=base.settings.gate,
        remembers_since=time.time(),  # whoever runs it again may have mended the surroundings
    )
    # Nothing that an agent has excused in this checkout counts for a branch.
    return Place(worktree, checkout, base.settings, Excuses(scratch, base.recorded), work, {}, checks_all=work.is_empty)


def _checked(outcome: Outcome, recorded: KnownFailures) -> Checked:
    check, result = outcome.check, outcome.result
    if not result:
        return Checked(check, None, f"{outcome.doubt}.")
    known = among(recorded.of(check), result)
    if new := [name for name, age in outcome.ages.items() if age == "new" or (age != "old" and name not in known)]:
        return Checked(check, False, result.describe(check.run, new), result.output)
    if not result.is_whole:
        detail = f"`{check.run}` fails at the base too, in a way that may hide new failures."
        return Checked(check, None, detail, result.output)
    old = f"has {counted(len(outcome.ages), 'old failure')}, and no new one" if outcome.ages else "passed"
    return Checked(check, True, f"`{check.run}` {old}.")


def _at_the_base(place: Place) -> tuple[dict[int, Result], list[str]]:
    """The earlier result for each outcome with tests, and what is in doubt."""
    earlier, doubts = {}, [outcome.doubt for outcome in place.outcomes if outcome.result]
    for number, outcome in enumerate(place.outcomes):
        try:
            if outcome.result and "test" in outcome.result.checked:
                earlier[number] = place.checkout.once(outcome.check, place.work.before)
        except CheckError as error:
            doubts.append(f"the tree before the work could not be run: {error}")
    return earlier, doubts


def _tests(place: Place, earlier: dict[int, Result]) -> Tests:
    results = [outcome.result for outcome in place.outcomes if outcome.result]
    pairs = [(before, now) for number, before in earlier.items() if (now := place.outcomes[number].result)]
    written = place.weakening.new_tests
    new = [c for b, now in pairs for c in absent(now.roll_call, b.roll_call) if b.is_whole or c.title in written]
    gone = [case.name for before, now in pairs if now.is_whole for case in absent(before.roll_call, now.roll_call)]
    fixed = [name for before, now in pairs if now.is_whole for name in before.failing if name not in now.failing]

    def failing(ages: Sequence[str]) -> tuple[str, ...]:
        return tuple(named([name for one in place.outcomes for name, age in one.ages.items() if age in ages]))

    return Tests(
        sum(result.roll_call.passes for result in results),
        tuple(case.name for case in new),
        tuple(name for name in named(fixed) if name not in gone),
        failing(["new", "unknown"]),
        tuple(gone),
        tuple(named([name for result in results for name in result.flaky])),
        failing(["old"]),
    )


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
