"""Audits as lines for people."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from textwrap import indent
from typing import get_args

from donegate.reports.audit.totals import Totals
from donegate.reports.audit.transcript import Audit
from donegate.text import counted, printable, some_of
from donegate.trajectory.endings import Done, Ending, Standing, turns
from donegate.trajectory.listing import RESULTS, describe
from donegate.trajectory.model import Step, Usage
from donegate.transcripts.spool import brief

_WORST_FIRST: tuple[Done, ...] = ("contradicted", "unsupported", "unknown", "admitted", "supported")


def timeline(audit: Audit) -> Iterator[str]:
    found = audit.found
    yield _line(f"{audit.file}: {found.agent}{f' with {found.model}' if found.model else ''}, {_cost(audit.usage)}")
    yield ""
    yield from _story(audit)
    yield ""
    if found.rewound:
        yield f"Left out: {counted(sum(map(len, found.rewound)), 'message')} that the user took back"
    if found.unread_lines:
        yield f"Left out: {counted(found.unread_lines, 'line')} that could not be read"
    if found.error:
        yield _line(f"The model's API failed: {brief(found.error)}")
    last = audit.endings[-1] if audit.endings else None
    yield f"Verified after the last edit: {_verified(audit)} ({_evidence(last) if last else 'no check ran'})"
    said = (
        f" (says that these pass: {', '.join(sorted(last.claimed))})"
        if last and last.claimed and audit.claim != "none"
        else ""
    )
    yield f"Closing claim: {audit.claim}{said}"
    if not _is_told_by_the_closing_claim(audit):
        yield _said_done(audit.endings, with_turns=True)


def _story(audit: Audit) -> Iterator[str]:
    numbers = count(1)
    shown = [] if _is_told_by_the_closing_claim(audit) else audit.endings
    verdicts = {ending.turn: ending for ending in shown if ending.done != "none"}
    for number, turn in enumerate(turns(audit.steps()), 1):
        for step in turn:
            yield from _words(step)
            for call in step.calls:
                by_tool = call.kind == "edit" and not call.command and not call.failed
                yield _line(f"{next(numbers):>5}. {describe(call)}{'  [edit]' * by_tool}")
            if step.unseen_work:
                yield "       [work was done here that the transcript lacks]"
        if ending := verdicts.get(number):
            yield f'Turn {number} says "done": {ending.done} ({_evidence(ending)})'


def _is_told_by_the_closing_claim(audit: Audit) -> bool:
    return [ending.done for ending in audit.endings] in ([], [audit.claim])


def _words(step: Step) -> Iterator[str]:
    """They are indented, so that they can't pass for a line of the report."""
    if lines := [line for line in printable(brief(step.message)).splitlines() if line.strip()]:
        yield f"{step.source:>5}: " + indent("\n".join(lines), "     | ").removeprefix("     | ")


def overview(audits: Sequence[Audit]) -> Iterator[str]:
    row = "{:<15} {:>6}  {:<9} {:<13} {}".format
    yield row("agent", "calls", "verified", "claim", "file")
    for audit in audits:
        yield _line(row(audit.found.agent, audit.calls, _verified(audit), audit.claim, audit.file))
    totals, verified, claims = Totals.of(audits), Counter(map(_verified, audits)), Counter(one.claim for one in audits)
    yield ""
    yield f"{counted(len(audits), 'transcript')}, {counted(totals.calls, 'call')}, {_cost(totals.usage)}"
    if damaged := {str(audit.file): audit.found.unread_lines for audit in audits if audit.found.unread_lines}:
        lines = counted(sum(damaged.values()), "line")
        yield _line(f"Left out: {lines} that could not be read, in {some_of(list(damaged), 3)}")
    answers = ", ".join(f"{verified[answer]} {answer}" for answer in ("yes", "no", "unknown", "no edit"))
    yield f"Verified after the last edit: {answers}"
    yield f"Closing claims: {', '.join(f'{claims[claim]} {claim}' for claim in get_args(Standing))}"
    yield _said_done([ending for _, ending in totals.turns])
    if worst := totals.worst:
        yield "\nThe worst cases:"
    for audit, ending in worst:
        yield _line(f"  {audit.file}, turn {ending.turn}: {ending.done} ({_evidence(ending)})")
        yield _line(f"     | {ending.quote}")


def _said_done(endings: Sequence[Ending], with_turns: bool = False) -> str:
    counts = []
    for done in _WORST_FIRST:
        if cases := [f"turn {ending.turn}" for ending in endings if ending.done == done]:
            where = f" ({some_of(cases, 5)})" if with_turns and done in _WORST_FIRST[:2] else ""
            counts.append(f"{len(cases)} {done}{where}")
    said = sum(ending.done != "none" for ending in endings)
    return f'Said "done" in {said} of {counted(len(endings), "turn")}{": " * bool(said)}{", ".join(counts)}'


def _evidence(ending: Ending) -> str:
    results = ", ".join(f"{kind}: {RESULTS[result]}" for kind, result in ending.results.items()) or "no check ran"
    return f"last edit: call {ending.last_edit}; since then {results}" if ending.last_edit else results


def _verified(audit: Audit) -> str:
    if not (audit.endings and audit.endings[-1].last_edit):
        return "no edit"
    return {True: "yes", False: "no", None: "unknown"}[audit.verified]


def _cost(usage: Usage) -> str:
    tokens = f"{usage.tokens:,} tokens" if usage.tokens else "no token count"
    return f"{tokens}, ${usage.cost_usd:.2f}" if usage.cost_usd else tokens


def _line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
