"""Cucumber's progress format with a hook, like Jekyll's, that prints each scenario's place, name and time.

Jekyll's rows give one parser name to Cucumber and to minitest, so this reads both.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.minitest import Minitest

_STATUSES = {".": Status.PASSED, "-": Status.SKIPPED, "P": Status.SKIPPED, "U": Status.FAILED, "F": Status.FAILED}
_MARKS = "".join(_STATUSES)
_SCENARIO = re.compile(r"^([^\s:]++:\d++)  Scenario: ", re.MULTILINE)
_TIME = re.compile(r" \(\d[\d.e-]*+s\)$", re.MULTILINE)
_FAILING = re.compile(r"^cucumber (?>(?:-p \S++ )*)(\S++)", re.MULTILINE)


class Cucumber(Runner):
    name = "cucumber"
    titles_are_text = True
    commands = ("cucumber",)
    config_files = r"cucumber\.ya?ml"

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(chain(_scenarios(output), Minitest().parse(output).items()))

    def spellings(self, test: str) -> Iterable[str]:
        return Minitest().spellings(test)


def _scenarios(output: str) -> Iterator[tuple[str, Status]]:
    failing = set(_FAILING.findall(output))
    _, *pieces = _SCENARIO.split(output)
    for place, text in zip(pieces[::2], pieces[1::2], strict=True):
        *runs, _ = _TIME.split(text)
        if not runs:  # it never ended
            continue
        name, _, marks = runs[0].rpartition(" ")
        if "\n" in runs[0] or marks.strip(_MARKS):  # a step printed something
            name, marks = runs[0].partition("\n")[0].partition(" .")[0], "."
        # After a step that does not pass no other does, so the last marks are enough.
        marks += "".join(run[len(run.rstrip(_MARKS)) :] for run in runs)
        status = max((_STATUSES[mark] for mark in set(marks)), default=Status.SKIPPED)
        yield f"{place}  Scenario: {name}".strip(), Status.FAILED if place in failing else status


RUNNER = Cucumber()
