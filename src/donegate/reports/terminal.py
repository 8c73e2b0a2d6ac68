"""A run in the terminal. What agents and tests wrote is always shown as plain text, never as markup."""

import re
from collections.abc import Iterator
from itertools import groupby
from textwrap import indent

from rich import box
from rich.table import Table
from rich.text import Text

from donegate.runs.folder import Run
from donegate.runs.result import Result, Summary
from donegate.text import counted, printable, shorten
from donegate.trajectory.listing import describe

_GOOD, _BAD, _UNSURE = "green", "red", "yellow"
_STYLES = {"passed": _GOOD, "accepted": _GOOD, "failed": _BAD, "refused": _BAD, "exhausted": _BAD}
_MOST_ROWS = 50


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def heading(run: Run) -> Text:
    manifest = run.manifest
    agent = manifest.agent + (" (scripted: no model takes part)" if manifest.scripted else "")
    sandboxes = [name + (" (no isolation)" if name == "local" else "") for name in manifest.sandboxes]
    gate = "on" if manifest.settings["done_gate"] else "off"
    return plain(f"agent: {agent}   in: {', '.join(sandboxes)}   gate: {gate}", "dim")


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
        yield f"finding: {finding.path + ': ' if finding.path else ''}{finding.detail}"


def story(run: Run, result: Result) -> Iterator[Text]:
    """The calls, each "done", and the gate's answers."""
    decisions, steps = list(result.gate), run.trajectory(result).steps
    for number, step in enumerate(steps):
        if step.source == "user" and number:
            if decisions:
                yield _said(Text.assemble("gate: ", _word(decisions.pop(0).decision)), step.message)
        elif step.message.strip():
            yield _said(Text("agent" if number else "task", "bold"), step.message)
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


def closing_table(run: Run, total: Summary) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("task", overflow="fold")
    for title in ("trials", "errors", 'pass rate at\nfirst "done"', "final\npass rate", "false-done\nrate"):
        table.add_column(title, justify="right")
    if len(run.manifest.tasks) <= _MOST_ROWS:
        for task, results in groupby(run.results(), lambda result: result.task):
            table.add_row(plain(task), *_figures(Summary.of(results)))
    if len(run.manifest.tasks) > 1:
        table.add_row("all", *_figures(total), style="bold")
    return table


def _figures(summary: Summary) -> list[str]:
    rates = (summary.first_claim_pass_rate, summary.pass_rate, summary.false_done_rate)
    return [str(summary.trials), str(summary.errors), *map(percent, rates)]


def percent(rate: float | None) -> str:
    if rate is None:
        return "-"
    return f"{rate:.0%}" if rate in (0, 1) else f"{min(max(rate, 0.001), 0.999):.1%}".replace(".0%", "%")
