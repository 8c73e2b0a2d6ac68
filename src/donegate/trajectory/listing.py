"""Calls as lines for people."""

from collections.abc import Sequence

from donegate.text import printable, some_of
from donegate.trajectory.model import Call

RESULTS = {True: "passed", False: "failed", None: "result unknown"}
_MOST_LINES = 40


def describe(call: Call) -> str:
    command = " ".join((call.command or "")[:1000].split())
    what = f"$ {command[:100]}{'...' * (len(command) > 100)}" if command else f"{call.tool} {_object(call)}"
    notes = [f"edits {some_of(call.paths, 3)}".strip()] if command and call.kind == "edit" else []
    if call.checks:
        notes.append(f"{' and '.join(call.checks)}: {RESULTS[call.passed]}")
    elif call.failed or call.exit_code:
        notes.append(f"exit code {call.exit_code}" if call.exit_code else "did not work")
    return printable(f"{what.strip()}  [{'; '.join(notes)}]" if notes else what.strip())


def numbered(calls: Sequence[Call]) -> str:
    lines = [f"{number:>3}. {describe(call)}" for number, call in enumerate(calls, 1)]
    if len(lines) > _MOST_LINES:
        lines[10 : 10 - _MOST_LINES] = ["     ..."]
    return "\n".join(lines) or "The agent made no calls."


def _object(call: Call) -> str:
    if call.screenshot:  # an action on a desktop
        return " ".join(f"{name}={value!r}" for name, value in call.arguments.items())[:100]
    return some_of(call.paths, 3)
