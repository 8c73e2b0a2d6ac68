"""A checker says why when it fails. So one that ran, could be heard and said nothing has passed."""

import math
import re

from donegate.trajectory.shell.checks import checks_of, runner_of
from donegate.trajectory.shell.runs import Invocation
from donegate.trajectory.shell.syntax import Command
from donegate.trajectory.shell.words import program

_ABOUT_OUTPUT = "silent|quiet|verbos|log|output|format|report"
_MUTE = re.compile(rf"-(q+|s|o.*)|--[\w-]*({_ABOUT_OUTPUT}).*", re.IGNORECASE)
_MUFFLER = re.compile(rf"(.*/)?g?timeout|\w*({_ABOUT_OUTPUT})\w*=.*", re.IGNORECASE)
_BANNER = re.compile(r"[>$] |npm (warn|WARN|notice)\b|yarn run v|Done in \d|\? +\t.*\[no test files\]")
_DROPS_PASSES = re.compile(r"-(?:vE?|Ev) (?:(?:\^ok|no test files|\^\\?\?)(?:\\?\||$))+")  # of `go test`
_COUNT = re.compile(r"(?:-n ?|--lines[= ]|-)(\d+)")
_MOST_RUNS = 100  # each costs a pass over the output
_BLANK_AT_THE_EDGE = 2  # lines, with which some complaints begin and end


def lines_let_through(command: Command) -> float:
    """How many lines of a complaint are sure to get past this part of a pipeline."""
    name, arguments = program(command.words), " ".join(command.words[1:])
    if command.diverted_to:
        return 0
    if name == "tee" or (name == "cat" and not arguments) or drops_passes(command):
        return math.inf
    count = _COUNT.fullmatch(arguments or "-10") if name in ("head", "tail") else None
    return int(count[1]) - _BLANK_AT_THE_EDGE if count else 0


def drops_passes(command: Command) -> bool:
    return program(command.words) == "grep" and _DROPS_PASSES.fullmatch(" ".join(command.words[1:])) is not None


def is_muffled(command: Command) -> bool:
    """Its complaint may go elsewhere, or never come since `timeout` ends it."""
    return command.diverted_to is not None or any(_MUFFLER.fullmatch(word[:100]) for word in command.words)


def is_heard_to_the_end(run: Invocation, text: str) -> bool:
    """No option or filter has dropped its last lines. `head` drops none of a short output."""
    lines_needed = text.count("\n") if run.around.filtered else 0
    return run.around.lines_heard > lines_needed and not any(map(_MUTE.fullmatch, run.action.words))


def said_nothing(check: Invocation, runs: list[Invocation], text: str) -> bool:
    """All of the output has to be the script's own echoes, or what a package manager prints around a script."""
    words = check.action.words
    has_to_sum_up = "test" in check.action.checks and not (check.around.drops_passes and runner_of(words) == "go")
    if has_to_sum_up or not checks_of(words) or any(map(_MUTE.fullmatch, words)):
        return False
    lines = _between_echoes(check, runs, text.splitlines())
    if len(lines) >= check.around.lines_heard or check.around.repeated:  # a loop may have no round at all
        return False
    echoed = {line.strip() for run in runs for line in _printed_for(run)}
    return all(not line.strip() or _BANNER.match(line) or line.strip() in echoed for line in lines)


def _between_echoes(check: Invocation, runs: list[Invocation], lines: list[str]) -> list[str]:
    """What comes before or after a line such as `--- lint ---` is another command's."""
    if not check.around.in_order or len(runs) > _MOST_RUNS:
        return lines
    start, end, is_after = 0, len(lines), False
    for run in runs:
        is_after = is_after or run is check
        mark = "".join(_printed_for(run)) if not (run.owner or run.around.diverted) else ""
        if len(mark) > 2 and lines.count(mark) == 1:
            start, end = (start, min(end, lines.index(mark))) if is_after else (lines.index(mark) + 1, end)
    return lines[start:end] if start <= end else lines


def _printed_for(run: Invocation) -> list[str]:
    words = run.action.words
    if program(words) in ("echo", "printf"):
        return " ".join(word for word in words[1:] if word not in ("-e", "-n")).replace("$?", "0").split("\\n")
    return [" ".join(words)] if run.owner else []  # make shows its commands
