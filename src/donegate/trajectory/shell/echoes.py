"""What the lines that a script's `echo`s printed prove about the way it took."""

import re
from collections import defaultdict
from collections.abc import Iterator

from donegate.trajectory.shell.flow import Point
from donegate.trajectory.shell.runs import Invocation
from donegate.trajectory.shell.words import operands, program

_STATUS = re.compile(r"(\$\?|\$\{PIPESTATUS\[0\]\})")
_MOST_TEXTS = 20  # each costs a pass over the output and the script


def points_reached(runs: list[Invocation], output: str) -> Iterator[Point]:
    echoes: dict[str, list[Invocation]] = defaultdict(list)
    for run in runs:
        if program(run.action.words) in ("echo", "printf") and not run.around.diverted:
            echoes[" ".join(operands(run.action.words[1:])).replace("\\n", "").strip()].append(run)
    if any("test" in run.action.checks for run in runs):  # test runners print these themselves
        echoes = {text: same for text, same in echoes.items() if text not in ("OK", "ok", "PASS")}
    for text, same in list(echoes.items())[-_MOST_TEXTS:]:
        before, status, after = (*_STATUS.split(text, maxsplit=1), "", "")[:3]
        code = r"(\d+)" if status else "()"
        codes = re.findall(rf"^{re.escape(before)}{code}{re.escape(after)}\r?$", output, re.MULTILINE)
        # Unless each printed just one line, there is no telling whose a line is.
        if not text or len(codes) != len(same) or any(run.around.repeated for run in same):
            continue
        for run, printed in zip(same, codes, strict=True):
            ends = run.previous if status == "$?" else run.previous_first
            yield run.entry if not status else ends.ok if printed == "0" else ends.failed
