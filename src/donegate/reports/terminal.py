"""A run in the terminal. What agents and tests wrote is always shown as plain text, never as markup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import fill, indent

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from donegate.gate import REFUSAL_PREFIX
from donegate.runs.folder import Run
from donegate.runs.result import Result
from donegate.text import counted, printable, shorten
from donegate.trajectory.listing import describe

_GOOD, _BAD, _UNSURE = "green", "red", "yellow"
_STYLES = {"passed": _GOOD, "accepted": _GOOD, "failed": _BAD, "refused": _BAD, "exhausted": _BAD}


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def say(text: str, style: str = "") -> None:
    Console().print(plain(text, style), soft_wrap=True)


def show(table: Table | None, details: Iterable[str], warnings: Iterable[str]) -> None:
    if table:
        Console().print(table)
    for line in details:
        say(line)
    for line in warnings:
        say(line, _UNSURE)


def trial_line(result: Result) -> Text:
    notes = []
    if refusals := sum(decision.refused for decision in result.gate):
        notes.append(f"after {counted(refusals, 'refusal')}")
    if result.ended in ("gave_up", "limit"):
        notes.append("gave up" if result.ended == "gave_up" else "hit a limit")
    line = Text.assemble(_word(result.outcome), plain(f" {result.task} #{result.trial} {', '.join(notes)}".rstrip()))
    for detail in _details(result):
        line = Text.assemble(line, "\n", _indented(detail, "dim"))
    return line


def _details(result: Result) -> Iterator[str]:
    listed = False
    for complaint in result.complaints():
        brief, *calls = re.split(r"\n(?= *1\. |The agent made no calls)", complaint, maxsplit=1)
        yield brief if listed else complaint  # the calls are shown once
        listed |= bool(calls)
    for finding in result.findings[:5]:
        if finding.path or finding.detail != result.reason:
            yield f"finding: {finding.path + ': ' if finding.path else ''}{finding.detail}"


def story(run: Run, result: Result) -> Iterator[Text]:
    """The calls, each "done", and the gate's answers."""
    decisions, steps = list(result.gate), run.trajectory(result).steps
    for number, step in enumerate(steps):
        if step.source == "user" and number and decisions and step.message.startswith(REFUSAL_PREFIX):
            yield _said(Text.assemble("gate: ", _word(decisions.pop(0).decision)), step.message)
        elif step.message.strip():
            yield _said(Text(step.source if number else "task", "bold"), step.message)
        for call in step.calls:
            yield Text(describe(call), "cyan")
    for decision in decisions:
        yield _said(Text.assemble("gate: ", _word(decision.decision)), decision.message)


def _said(speaker: Text, message: str) -> Text:
    return Text.assemble(speaker, "\n", _indented(message.strip()))


def _indented(text: str, style: str = "") -> Text:
    return Text(indent(printable(shorten(text, 6000)), "    "), style)


def _word(word: str) -> Text:
    return Text(word, f"bold {_STYLES.get(word, _UNSURE)}")


def table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    """The first column names the row, and the others hold figures."""
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    shown.add_column(plain(titles[0]), overflow="fold")
    for title in titles[1:]:
        shown.add_column(plain(fill(title, 8, break_long_words=False)), justify="right", no_wrap=True)
    for row in rows:
        shown.add_row(*map(plain, row))
    return shown
