"""Jasmine's own reporter, which names only the specs that fail or are pending."""

import re

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.mocha import FINISHED

_ENTRY = re.compile(r"^(?:(Failures|Pending):$|\d++\) (.+))", re.MULTILINE)
_TOTALS = re.compile(r"^[1-9]\d*+ specs?, (\d{1,9}) failures?\b", re.MULTILINE)
_SPECS_LEFT_OUT = re.compile(r"^(?:Incomplete: |Suite error: |Ran \d++ of \d++ spec)", re.MULTILINE)


class Jasmine(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        results, status = [], None
        for heading, spec in _ENTRY.findall(output):
            if heading:
                status = Status.FAILED if heading == "Failures" else Status.SKIPPED
            elif status is not None:
                results.append((spec.strip(), status))
        counted = [int(failures) for failures in _TOTALS.findall(output)]
        named = sum(status is Status.FAILED for _, status in results)
        if not counted or named < sum(counted) or _SPECS_LEFT_OUT.search(output):
            return {}  # silence about a spec would prove nothing
        return FINISHED | worst_of(results)


RUNNER = Jasmine()
