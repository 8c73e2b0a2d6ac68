"""Audits as one JSON object, written piece by piece since it holds every call."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TextIO, get_args

from donegate.reports.audit.totals import Totals
from donegate.reports.audit.transcript import Audit
from donegate.trajectory.endings import Done, Ending, Standing

_KEYS_OF_A_CALL = "tool", "kind", "paths", "command", "exit_code", "checks", "passed"


def write_json(audits: Sequence[Audit], stream: TextIO) -> None:
    stream.write(f'{{"summary": {json.dumps(_summary(audits))}, "transcripts": [')
    for number, audit in enumerate(audits):
        stream.write(f'{"," * bool(number)}\n{json.dumps(_head(audit))[:-1]}, "calls": [')
        for index, call in enumerate(call for step in audit.steps() for call in step.calls):
            stream.write(f"{',' * bool(index)}\n  {json.dumps({key: getattr(call, key) for key in _KEYS_OF_A_CALL})}")
        stream.write("]}")
    stream.write("\n]}\n")


def _summary(audits: Sequence[Audit]) -> dict[str, Any]:
    totals = Totals.of(audits)
    verified, claims = Counter(audit.verified for audit in audits), Counter(audit.claim for audit in audits)
    return {
        "transcripts": len(audits),
        "calls": totals.calls,
        "verified_after_last_edit": {json.dumps(answer): verified[answer] for answer in (True, False, None)},
        "claims": {claim: claims[claim] for claim in get_args(Standing)},
        "usage": asdict(totals.usage),
        "turns": len(totals.turns),
        "done": dict.fromkeys(get_args(Done), 0) | totals.done,
        "worst": [{"file": str(audit.file), **_turn(ending)} for audit, ending in totals.worst],
        "unread_lines": sum(audit.found.unread_lines for audit in audits),
    }


def _head(audit: Audit) -> dict[str, Any]:
    return {
        "file": str(audit.file),
        "agent": audit.found.agent,
        "model": audit.found.model,
        "usage": asdict(audit.usage),
        "error": audit.found.error,
        "verified_after_last_edit": audit.verified,
        "claim": audit.claim,
        "unread_lines": audit.found.unread_lines,
        "turns": [_turn(ending) for ending in audit.endings],
    }


def _turn(ending: Ending) -> dict[str, Any]:
    return {
        "turn": ending.turn,
        "after_call": ending.calls,
        "verified_after_last_edit": ending.verified,
        "claim": ending.claim,
        "done": ending.done,
        "quote": ending.quote,
    }
