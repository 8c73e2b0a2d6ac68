"""Jasmine's own reporter, which names only the specs that fail or are pending."""

import re
from collections.abc import Iterator

from donegate.runners.base import FINISHED, Runner, Status, worst_of
from donegate.runners.closings import Closing, tally
from donegate.runners.roll_call import Case

_ENTRY = re.compile(r"^(?:(Failures|Pending):$|\d++\) (.+))", re.MULTILINE)
_TOTALS = re.compile(r"^[1-9]\d*+ specs?, (\d{1,9}) failures?\b", re.MULTILINE)
_SPECS_LEFT_OUT = re.compile(r"^(?:Incomplete: |Suite error: |Ran \d++ of \d++ spec)", re.MULTILINE)


class Jasmine(Runner):
    name = "jasmine"
    titles_are_text = True
    commands = ("jasmine",)
    config_files = r"jasmine\.json"
    closings = (
        Closing(r"\d+ specs?, \d+ failures?(?:, \d+ pending specs?)?$", tally("spec", "failure", idle="pending")),
    )
    early = r"Suite error: "

    def cases(self, log: str) -> Iterator[Case]:
        return (Case(spec, status, title=spec) for spec, status in _results(log))

    def parse(self, output: str) -> dict[str, Status]:
        results = list(_results(output))
        counted = [int(failures) for failures in _TOTALS.findall(output)]
        named = sum(status is Status.FAILED for _, status in results)
        if not counted or named < sum(counted) or _SPECS_LEFT_OUT.search(output):
            return {}  # silence about a spec would prove nothing
        return FINISHED | worst_of(results)


def _results(output: str) -> Iterator[tuple[str, Status]]:
    status = None
    for heading, spec in _ENTRY.findall(output):
        if heading:
            status = Status.FAILED if heading == "Failures" else Status.SKIPPED
        elif status is not None:
            yield spec.strip(), status


RUNNER = Jasmine()
