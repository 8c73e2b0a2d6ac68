"""golangci-lint. Version 1 closes with nothing, and version 2 with a count."""

import re
from collections import Counter

from donegate.runners.base import Runner
from donegate.runners.closings import PATH, Closing, Counts, at_line_start

_ISSUE = rf"({PATH})(?<=\.go)(?::\d++){{1,2}}: (.*) \(([a-z][a-z0-9_]++)\)$"
_ERROR = r'level=error msg="(?:\[linters_context\] |Running error: |Timeout exceeded: try )'
_COUNT = r"(?:0 issues\.$|\d++ issues:$(?:\n\* \w++: \d++$)*)"
# A run's first complaint takes in the rest of it, since even an error may be followed by `0 issues.`
_RUN = rf"(?:{_ISSUE}|{_ERROR}).*+\n(?:(?!{_COUNT}).*+\n)*{_COUNT}?|{_COUNT}"
# Unless told otherwise, it leaves out in silence what goes beyond these.
_MOST_ALIKE, _MOST_OF_A_LINTER = 3, 50


def _count(closing: str) -> Counts:
    if closing == "0 issues.":
        return Counts(None, 0)
    count = re.search(r"^(\d++) issues:$", closing, re.MULTILINE)
    return Counts(None, int(count[1]) if count else None)


class GolangciLint(Runner):
    name = "golangci-lint"
    kind = "lint"
    commands = ("golangci-lint run",)
    closings = (Closing(_RUN, _count, only_a_verdict=True),)
    early = rf"{_ERROR}|.* \(typecheck\)$|\* typecheck: "
    failing = _ISSUE

    def stopped_early(self, log: str) -> bool:
        issues = at_line_start(_ISSUE).findall(log)
        return (
            super().stopped_early(log)
            or _MOST_ALIKE in Counter(text for _, text, _ in issues).values()
            or _MOST_OF_A_LINTER in Counter(linter for _, _, linter in issues).values()
        )


RUNNER = GolangciLint()
