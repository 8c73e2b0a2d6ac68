"""Ant's JUnit task with Lombok's formatter: `[junit] [PASS] method(Class)`."""

import re
from collections.abc import Iterator

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.closings import WORD_FIRST, Closing, end_of_build, tally

_RESULT = re.compile(r"\[(PASS|FAIL|ERR)\] ")


class Ant(Runner):
    name = "ant"
    commands = ("ant",)
    takes_goals = True
    closings = (
        Closing(
            r" *\[junit\] Tests run: \d+, Failures: \d+, Errors: \d+(?:, Skipped: \d+)?",
            tally("run", "failure error", idle="skipped", form=WORD_FIRST),
        ),
        end_of_build(r"BUILD (?:SUCCESSFUL|FAILED)$"),
    )
    closes_in_parts = True
    passes_line_by_line = True

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    for line in output.split("\n"):
        # Anywhere in the task's line, since what a test prints may lack a line end.
        _, *pieces = _RESULT.split(line.partition("[junit] ")[2])
        for word, test in zip(pieces[::2], pieces[1::2], strict=True):
            yield test.strip(), Status.PASSED if word == "PASS" else Status.FAILED


RUNNER = Ant()
