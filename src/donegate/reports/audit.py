"""What agents did, told from their transcripts. The text waits on disk, so that a file of any size fits in memory."""

import json
import os
import pickle
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from textwrap import indent
from typing import IO, Any, TextIO, cast, get_args

from donegate.text import counted, printable, shorten
from donegate.trajectory.claims import Standing, claimed_checks, standing
from donegate.trajectory.interpret import _mind_the_stash, interpret_call
from donegate.trajectory.listing import describe
from donegate.trajectory.model import Action, Call, CheckKind, Kind, Step, Trajectory, Usage
from donegate.trajectory.verification import SinceLastEdit
from donegate.transcripts.folders import read_session

_LONGEST_MESSAGE = 600
_RESULTS = {True: "passed", False: "failed", None: "result unknown"}
_NO_PATHS: list[str] = []
_NO_ARGUMENTS: dict[str, Any] = {}


@dataclass(frozen=True)
class Shelf:
    """Calls and messages in a temporary file that only this process can reach."""

    file: IO[bytes]

    def put(self, event: Call | Step) -> int:
        place = self.file.seek(0, os.SEEK_END)
        pickle.dump(event, self.file)
        return place

    def get(self, place: int) -> Call | Step:
        self.file.seek(place)
        event: Call | Step = pickle.load(self.file)
        return event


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
    shelf: Shelf
    places: Sequence[int]

    @staticmethod
    def of(file: Path, shelf: Shelf) -> "Audit":
        trimmed, stashes = 0, False

        def on_call(call: Call, so_far: Trajectory) -> None:
            nonlocal trimmed, stashes
            interpret_call(call, so_far.workdir)
            stashes |= "stash" in (call.command or "")
            _put_away(call, call, shelf)
            for step in so_far.steps[trimmed:-1]:  # The last one may still grow, and be the closing reply.
                step.message = _brief(step.message)
                trimmed += 1

        found, included = read_session(file, on_call)
        if stashes:  # The one meaning that a call takes from the calls before it.
            _mind_the_stash(_borrowed(found.calls, shelf))
        places = array("q")
        for number, step in enumerate(found.steps):
            if message := step.message if number < trimmed else _brief(step.message):
                places.append(shelf.put(Step(step.source, message)))
            places.extend(int(call.output) for call in step.calls)
        about = found.agent, found.model, found.usage, found.error, len(found.calls)
        verdicts = SinceLastEdit.of(found), claimed_checks(found.reply), standing(found)
        return Audit(file, included, *about, *verdicts, shelf, places)

    def events(self) -> Iterator[Call | Step]:
        """The messages, as steps without calls, and the calls."""
        return map(self.shelf.get, self.places)


def _put_away(call: Call, stub: Call, shelf: Shelf) -> None:
    """The stub keeps only the call's place on the shelf, as its output, and what the verdicts need of its actions."""
    stub.output = str(shelf.put(replace(call, output="", arguments={})))
    telling = (action for action in call.actions if action.kind == "edit" or action.checks)
    stub.actions = _shared(*((one.kind, (*one.paths,), (*one.checks,), one.passed) for one in telling))
    stub.tool, stub.command, stub.cwd, stub.paths, stub.arguments = "", None, None, _NO_PATHS, _NO_ARGUMENTS


def _borrowed(stubs: list[Call], shelf: Shelf) -> Iterator[Call]:
    """Each whole call in turn. It is put back with whatever was changed in it."""
    for stub in stubs:
        call = cast(Call, shelf.get(int(stub.output)))
        yield call
        _put_away(call, stub, shelf)


@lru_cache(maxsize=1024)
def _shared(*actions: tuple[Kind, tuple[str, ...], tuple[CheckKind, ...], bool | None]) -> list[Action]:
    """Most calls come to the same few lists, and so need none of their own."""
    return [Action(kind, [*paths], [], [*checks], passed) for kind, paths, checks, passed in actions]


def _brief(message: str) -> str:
    return shorten(message.strip(), _LONGEST_MESSAGE)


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
        for index, call in enumerate(event for event in one.events() if isinstance(event, Call)):
            keys = "tool", "kind", "paths", "command", "exit_code", "checks", "passed"
            stream.write(f"{',' * bool(index)}\n  {json.dumps({key: getattr(call, key) for key in keys})}")
        stream.write("]}")
    stream.write("\n]}\n")


def timeline(audit: Audit) -> Iterator[str]:
    """Agents' words are indented, so that they can't pass for a line of the report."""
    yield _line(f"{audit.file}: {audit.agent}{f' with {audit.model}' if audit.model else ''}, {_cost(audit.usage)}")
    yield ""
    number = 0
    for event in audit.events():
        if isinstance(event, Call):
            number += 1
            by_tool = event.kind == "edit" and not event.command and not event.failed
            yield _line(f"{number:>5}. {describe(event)}{'  [edit]' * by_tool}")
        else:
            lines = filter(str.strip, printable(event.message).splitlines())
            yield f"{event.source:>5}: " + indent("\n".join(lines), "     | ").removeprefix("     | ")
    yield ""
    if audit.error:
        yield _line(f"The model's API failed: {_brief(audit.error)}")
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
