"""A stop at which there may be something to check: the same gate as in a run, in the user's checkout."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from donegate import patterns
from donegate.errors import InputError
from donegate.files import decode, parse_toml, validate
from donegate.gate import Gate, gives_up
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.checkout import Checkout, verdict_of
from donegate.hooks.diff import changes_between
from donegate.hooks.install import seconds_allowed
from donegate.hooks.known import KnownFailures
from donegate.hooks.memory import Turn
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.weakening import rewritten_tests, weakenings
from donegate.judge.tampering import Protection
from donegate.tasks.check import Check
from donegate.text import counted, printable, some_of
from donegate.trajectory.claims import claimed_checks
from donegate.verdict import Verdict
from donegate.work.changes import Changes

if TYPE_CHECKING:
    from donegate.hooks.run import Hook

_QUESTION = (
    "[donegate] These changes may weaken the checks:\n{}\n"
    "Undo them, or explain in your reply why they are right. You are asked once, and the user is told."
)
_MOST_LISTED = 10


def review(hook: "Hook", turn: Turn, now: str, reply: str) -> tuple[str, str, str]:
    """The decision, and what the agent and the user are told. It counts in `turn`."""
    checkout = _as_at_the_prompt(turn)
    settings, rewritten = checkout.settings, hook.rewritten(turn)
    must_check = bool(settings.always or turn.must_check or claimed_checks(reply))
    if now == turn.tree and not (rewritten or must_check):
        was_refused = turn.decision == "refused"
        return "unchanged", "", "donegate: the agent stopped with nothing changed; checks failed earlier." * was_refused

    changes = changes_between(hook.tree, turn.tree, now, os.path.relpath(turn.project, hook.top))
    doubts = _doubts(changes, checkout, rewritten)
    notes = [f"donegate: the agent changed what checks its work:\n{doubts}"] if doubts else []
    if not doubts and (edited := rewritten_tests(changes)):
        notes.append(f"donegate: the agent edited existing tests: {some_of(edited)}")
    if gives_up(reply):
        return "gave_up", "", _joined("donegate: the agent gave up, and its work was not checked.", *notes)

    gate = Gate(settings.max_overrides, overrides=turn.overrides)
    deleted = [path for path, change in changes.paths.items() if change.after is None]
    # With nothing changed, with changes before the prompt, or with some inside a submodule, `when` can't tell.
    by_path = changes.paths and not turn.must_check and turn.tree.partition(" ")[2] == now.partition(" ")[2]
    due = [
        c for c in settings.gate if not (c.when and by_path) or any(patterns.matches(c.when, p) for p in changes.paths)
    ]
    verdict = _check(hook, turn, replace(checkout, deleted=deleted), due or settings.gate * must_check, now)
    decision = gate.review(verdict)
    asks = bool(doubts) and not turn.asked and turn.overrides < settings.max_overrides
    turn.asked |= asks
    if decision.refused or asks:
        turn.overrides += 1
        to_agent = _joined(decision.message * decision.refused, _QUESTION.format(doubts) * asks)
        return "refused", to_agent, _joined(*notes) * asks
    if decision.decision == "exhausted":
        notes.insert(0, f"donegate: checks still fail after {counted(turn.overrides, 'refusal')}.\n{verdict.reason}")
    elif decision.decision == "unverified":
        notes.insert(0, f"donegate: the work is unverified. {verdict.reason}")
    return decision.decision, "", _joined(*notes)


def _as_at_the_prompt(turn: Turn) -> Checkout:
    folder = Path(turn.project)
    settings, known = (_kept(turn, name) for name in (SETTINGS_FILE, BASELINE_FILE))
    if settings is None:
        raise InputError(f"there was no {SETTINGS_FILE} in {folder} when the prompt began")
    source = str(folder / SETTINGS_FILE)
    return Checkout(
        folder,
        validate(ProjectSettings, parse_toml(settings, source), source),
        KnownFailures.parse(known or "{}", str(folder / BASELINE_FILE)),
    )


def _kept(turn: Turn, name: str) -> str | None:
    raw = turn.files.get(name)
    return None if raw is None else decode(raw.encode("latin-1"), name)


def _check(hook: "Hook", turn: Turn, checkout: Checkout, due: Sequence[Check], now: str) -> Verdict:
    keys = {check: repr((now, turn.project, check, checkout.known)) for check in due}
    # Past its own time-out the agent would stop without a word.
    allowed = seconds_allowed(hook.agent, _kept(turn, hook.agent.settings))
    deadline = hook.began + allowed - min(15, max(2, allowed / 5))
    unsure = [check for check in due if checkout.settings.always or not hook.memory.has_passed(keys[check])]
    results = checkout.run(unsure, deadline)
    for result in results:
        if result.passed:
            hook.memory.note_pass(keys[result.check])
    return verdict_of(results, len(due))


def _doubts(changes: Changes, checkout: Checkout, rewritten: list[str]) -> str:
    settings = checkout.settings
    roots = {check.cwd for check in settings.gate} - {"."}
    protection = Protection(patterns.compiled(settings.protect), checkout.words, roots=roots)
    own = Changes({path: change for path, change in changes.paths.items() if not path.startswith("../")})
    lines = [f"- {name}: the gate's own settings were changed" for name in rewritten]
    lines += [f"- {finding.path}: {finding.detail}" for finding in weakenings(own, protection)]
    more = [f"- and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join(lines[:_MOST_LISTED] + more)


def _joined(*paragraphs: str) -> str:
    return printable("\n\n".join(filter(None, paragraphs)))
