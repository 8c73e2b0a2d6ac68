"""What agents did, told from their transcripts."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from textwrap import indent
from typing import IO, Any, TextIO, get_args

from donegate.text import counted, printable
from donegate.trajectory.claims import Standing, claimed_checks, standing
from donegate.trajectory.interpret import discount_stashed_checks, interpret_call
from donegate.trajectory.listing import describe
from donegate.trajectory.model import Action, Call, CheckKind, Step, Trajectory, Usage
from donegate.trajectory.verification import SinceLastEdit, needs_checking
from donegate.transcripts import read_session
from donegate.transcripts.spool import Spool, brief

_Gist = tuple[bool, tuple[str, ...], tuple[CheckKind, ...], bool | None]
_RESULTS = {True: "passed", False: "failed", None: "result unknown"}


@dataclass(frozen=True)
class Audit:
    file: Path
    included: set[str]
    """The real paths of the sub-agents' files, whose calls are among these."""
    agent: str
    model: str | None
    usage: Usage
    error: str | None
    calls: int
    since: SinceLastEdit
    claimed: set[CheckKind]
    claim: Standing
    spool: Spool

    @staticmethod
    def of(file: Path, temporary: IO[bytes]) -> "Audit":
        spool, stashes = Spool(temporary), False

        def on_call(call: Call, so_far: Trajectory) -> None:
            nonlocal stashes
            interpret_call(call, so_far.workdir)
            stashes |= "stash" in (call.command or "")
            spool.add(call, so_far.steps)

        found, included = read_session(file, on_call)
        spool.close(found.steps)
        if stashes:  # The one meaning that a call takes from the calls before it.
            discount_stashed_checks(spool.edit_calls())
        calls = [_outline(*map(_gist, event.actions)) for event in spool.events() if isinstance(event, Call)]
        outline = Trajectory(steps=[Step("agent", calls=calls), Step("agent", found.reply)])
        verdicts = SinceLastEdit.of(outline), claimed_checks(found.reply), standing(outline)
        return Audit(file, included, found.agent, found.model, found.usage, found.error, len(calls), *verdicts, spool)


def _gist(action: Action) -> _Gist:
    """What the verdicts depend on. Words matter only where they say how wide a check is."""
    return needs_checking(action), tuple(action.words if action.checks else ()), tuple(action.checks), action.passed


@lru_cache(maxsize=1024)
def _outline(*gists: _Gist) -> Call:
    """Most calls come to the same few outlines, and so share them."""
    actions = [Action("edit" if edits else "other", [], [*words], [*kinds], ok) for edits, words, kinds, ok in gists]
    return Call("", actions=actions)


def summary(audits: Sequence[Audit]) -> dict[str, Any]:
    verified, claims = Counter(one.since.verified() for one in audits), Counter(one.claim for one in audits)
    return {
        "transcripts": len(audits),
        "calls": sum(one.calls for one in audits),
        "verified_after_last_edit": {json.dumps(answer): verified[answer] for answer in _RESULTS},
        "claims": {claim: claims[claim] for claim in get_args(Standing)},
        "usage": asdict(sum((one.usage for one in audits), Usage())),
    }


def write_json(audits: Sequence[Audit], stream: TextIO) -> None:
    stream.write(f'{{"summary": {json.dumps(summary(audits))}, "transcripts": [')
    for number, one in enumerate(audits):
        head = {"file": str(one.file), "agent": one.agent, "model": one.model, "usage": asdict(one.usage)}
        verdicts = {"error": one.error, "verified_after_last_edit": one.since.verified(), "claim": one.claim}
        stream.write(f'{"," * bool(number)}\n{json.dumps(head | verdicts)[:-1]}, "calls": [')
        for index, call in enumerate(event for event in one.spool.events() if isinstance(event, Call)):
            keys = "tool", "kind", "paths", "command", "exit_code", "checks", "passed"
            stream.write(f"{',' * bool(index)}\n  {json.dumps({key: getattr(call, key) for key in keys})}")
        stream.write("]}")
    stream.write("\n]}\n")


def timeline(audit: Audit) -> Iterator[str]:
    """Agents' words are indented, so that they can't pass for a line of the report."""
    yield _line(f"{audit.file}: {audit.agent}{f' with {audit.model}' if audit.model else ''}, {_cost(audit.usage)}")
    yield ""
    number = 0
    for event in audit.spool.events():
        if isinstance(event, Call):
            number += 1
            by_tool = event.kind == "edit" and not event.command and not event.failed
            yield _line(f"{number:>5}. {describe(event)}{'  [edit]' * by_tool}")
        else:
            lines = filter(str.strip, printable(event.message).splitlines())
            yield f"{event.source:>5}: " + indent("\n".join(lines), "     | ").removeprefix("     | ")
    yield ""
    if audit.error:
        yield _line(f"The model's API failed: {brief(audit.error)}")
    since = audit.since
    results = ", ".join(f"{kind}: {_RESULTS[result]}" for kind, result in since.results.items()) or "no check ran"
    where = f"last edit: call {since.last_edit}; since then " if since.last_edit else ""
    yield f"Verified after the last edit: {_verified(audit)} ({where}{results})"
    said = f" (says that these pass: {', '.join(sorted(audit.claimed))})" if audit.claimed else ""
    yield f"Closing claim: {audit.claim}{said}"


def overview(audits: Sequence[Audit]) -> Iterator[str]:
    row = "{:<15} {:>6}  {:<9} {:<13} {}".format
    yield row("agent", "calls", "verified", "claim", "file")
    for one in audits:
        yield _line(row(one.agent, one.calls, _verified(one), one.claim, one.file))
    total, verified = summary(audits), Counter(map(_verified, audits))
    yield ""
    yield f"{counted(len(audits), 'transcript')}, {counted(total['calls'], 'call')}, {_cost(Usage(**total['usage']))}"
    answers = ", ".join(f"{verified[answer]} {answer}" for answer in ("yes", "no", "unknown", "no edit"))
    yield f"Verified after the last edit: {answers}"
    yield f"Closing claims: {', '.join(f'{count} {claim}' for claim, count in total['claims'].items())}"


def _verified(audit: Audit) -> str:
    return {True: "yes", False: "no", None: "unknown"}[audit.since.verified()] if audit.since.last_edit else "no edit"


def _cost(usage: Usage) -> str:
    tokens = usage.input_tokens + usage.output_tokens
    return (f"{tokens:,} tokens" if tokens else "no token count") + (
        f", ${usage.cost_usd:.2f}" if usage.cost_usd else ""
    )


def _line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
