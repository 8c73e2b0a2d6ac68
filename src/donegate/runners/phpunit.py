"""PHPUnit with `--testdox`. Ids are `Class heading > Test sentence`."""

import re
from collections.abc import Iterator

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.closings import WORD_FIRST, Closing, tally

_STATUSES = {
    "✔": Status.PASSED,
    **dict.fromkeys("↩∅", Status.SKIPPED),  # skipped, incomplete
    **dict.fromkeys("✘☢⚠", Status.FAILED),  # risky and warned are no passes to the official grader either
}
_MARK = f"[{''.join(_STATUSES)}]"
# A heading is bounded, because each id repeats it. Without a namespace only its place tells it from a test's output.
_LINE = re.compile(
    rf"^ ++(?P<mark>{_MARK}) (?P<test>.+)"
    r"|^(?P<heading>\w.{0,300}?) \(\w++\\[\w\\ ]++\)$"
    rf"|(?<=\n\n)(?P<bare>[A-Z]\w{{0,60}}+(?>(?: [A-Z\d]\w{{0,60}}+){{0,20}}))(?=\n {_MARK} )",
    re.MULTILINE,
)


class PHPUnit(Runner):
    name = "phpunit"
    commands = ("phpunit",)
    config_files = r"phpunit(\.dist)?\.xml(\.dist)?"
    closings = (
        Closing(r"OK \(\d+ tests?, .*|No tests executed!", tally("test", "")),
        Closing(r"Tests: \d+, Assertions: .*", tally("test", "failure error", idle="skipped", form=WORD_FIRST)),
    )
    start = r"PHPUnit \d.* by Sebastian"
    failing = r"\d+\) ([\w\\]+::\w+.*)"

    def stops_in_silence(self, command: str, log: str) -> bool:
        return "--stop-on-" in command

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    heading = ""
    for line in _LINE.finditer(output):
        heading = line["heading"] or line["bare"] or heading
        if line["mark"] and heading:
            yield f"{heading} > {line['test'].strip()}", _STATUSES[line["mark"]]


RUNNER = PHPUnit()
