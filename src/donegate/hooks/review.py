"""A stop at which there may be something to check: the same gate as in a run, in the user's checkout."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from donegate import patterns
from donegate.errors import InputError
from donegate.files import decode, parse_toml, validate
from donegate.gate import Gate, gives_up
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.diff import changes_between
from donegate.hooks.install import seconds_allowed
from donegate.hooks.memory import Request
from donegate.hooks.session import Session
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.tree import without_git_variables
from donegate.judge.check import Check
from donegate.judge.in_checkout import Checkout, verdict_of
from donegate.judge.known import KnownFailures
from donegate.judge.ownership import Ownership
from donegate.judge.reach import Reach
from donegate.judge.weakening import rewritten_tests, weakenings
from donegate.text import counted, printable, some_of
from donegate.trajectory.claims import claimed_checks
from donegate.verdict import Verdict
from donegate.work.changes import Changes

_QUESTION = (
    "[donegate] These changes may weaken the checks:\n{}\n"
    "Undo them, or explain in your reply why they are right. You are asked once, and the user is told."
)
_MOST_LISTED = 10


def review(session: Session, request: Request, now: str, reply: str) -> tuple[str, str, str]:
    """The decision, and what the agent and the user are told. It counts in `request`."""
    settings, checkout = _as_at_the_prompt(request)
    rewritten = session.rewritten(request)
    must_check = bool(settings.always or request.must_check or claimed_checks(reply))
    if now == request.tree and not (rewritten or must_check):
        was_refused = request.decision == "refused"
        return "unchanged", "", "donegate: the agent stopped with nothing changed; checks failed earlier." * was_refused

    changes = changes_between(session.tree, request.tree, now, os.path.relpath(request.project, session.top))
    doubts = _doubts(changes, settings, checkout, rewritten)
    notes = [f"donegate: the agent changed what checks its work:\n{doubts}"] if doubts else []
    if not doubts and (edited := rewritten_tests(changes)):
        notes.append(f"donegate: the agent edited existing tests: {some_of(edited)}")
    if gives_up(reply):
        return "gave_up", "", _joined("donegate: the agent gave up, and its work was not checked.", *notes)

    gate = Gate(settings.max_overrides, overrides=request.overrides)
    deleted = [path for path, change in changes.paths.items() if change.after is None]
    # With nothing changed, with changes before the prompt, or with some inside a submodule, `when` can't tell.
    by_path = changes.paths and not request.must_check and request.tree.partition(" ")[2] == now.partition(" ")[2]
    due = [
        c for c in settings.gate if not (c.when and by_path) or any(patterns.matches(c.when, p) for p in changes.paths)
    ]
    if must_check and not due:
        due = list(settings.gate)
    verdict = _check(session, request, replace(checkout, deleted=deleted), due, now, again=settings.always)
    decision = gate.review(verdict)
    asks = bool(doubts) and not request.asked and request.overrides < settings.max_overrides
    request.asked |= asks
    if decision.refused or asks:
        request.overrides += 1
        to_agent = _joined(decision.message if decision.refused else "", _QUESTION.format(doubts) if asks else "")
        return "refused", to_agent, _joined(*notes) if asks else ""
    if decision.decision == "exhausted":
        notes.insert(0, f"donegate: checks still fail after {counted(request.overrides, 'refusal')}.\n{verdict.reason}")
    elif decision.decision == "unverified":
        notes.insert(0, f"donegate: the work is unverified. {verdict.reason}")
    return decision.decision, "", _joined(*notes)


def _as_at_the_prompt(request: Request) -> tuple[ProjectSettings, Checkout]:
    folder = Path(request.project)
    settings, known = (_kept(request, name) for name in (SETTINGS_FILE, BASELINE_FILE))
    if settings is None:
        raise InputError(f"there was no {SETTINGS_FILE} in {folder} when the prompt began")
    source = str(folder / SETTINGS_FILE)
    parsed = validate(ProjectSettings, parse_toml(settings, source), source)
    failures = KnownFailures.parse(known or "{}", str(folder / BASELINE_FILE))
    return parsed, Checkout(folder, without_git_variables(), parsed.check_timeout, failures)


def _kept(request: Request, name: str) -> str | None:
    raw = request.files.get(name)
    return None if raw is None else decode(raw.encode("latin-1"), name)


def _check(
    session: Session, request: Request, checkout: Checkout, due: Sequence[Check], now: str, *, again: bool
) -> Verdict:
    """Unless `again`, a check that has passed on this very tree is not run."""
    keys = {check: repr((now, request.project, check, checkout.known)) for check in due}
    # Past its own time-out the agent would stop without a word.
    allowed = seconds_allowed(session.agent, _kept(request, session.agent.settings))
    deadline = session.began + allowed - min(15, max(2, allowed / 5))
    unsure = [check for check in due if again or not session.memory.has_passed(keys[check])]
    results = checkout.run(unsure, deadline)
    for result in results:
        if result.passed:
            session.memory.note_pass(keys[result.check])
    return verdict_of(results, len(due))


def _doubts(changes: Changes, settings: ProjectSettings, checkout: Checkout, rewritten: list[str]) -> str:
    own = Changes({path: change for path, change in changes.paths.items() if not path.startswith("../")})

    def at_the_prompt(path: str) -> bytes | None:
        if path not in own.paths:
            return checkout.read(path)
        return file.data if (file := own.paths[path].before) else None

    reach = Reach.together(Reach.of(check.command, at_the_prompt) for check in settings.gate)
    lines = [f"- {name}: the gate's own settings were changed" for name in rewritten]
    lines += [f"- {finding.path}: {finding.detail}" for finding in weakenings(own, Ownership(reach, settings.protect))]
    more = [f"- and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join(lines[:_MOST_LISTED] + more)


def _joined(*paragraphs: str) -> str:
    return printable("\n\n".join(filter(None, paragraphs)))
