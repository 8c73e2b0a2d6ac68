"""The names of the failing tests in a check's output, whichever runner printed it."""

import re

from donegate.text import without_colour

_FAILURE = re.compile(
    r"""^[ \t]{0,8}(?:
        (?:FAIL|ERROR):\ (?P<unittest>\w+\ \([\w.]+\))
      | (?:FAILED|ERROR)\ (?P<pytest>[^\s(]+\.py\S*(?:[^\n\]]{0,200}\])??)(?=\ -\ |$)
      | FAIL\ +(?P<vitest>\S+\ >\ .+)
      | ●\ (?!Console|Test\ suite)(?P<jest>.+)
      | ---\ FAIL:\ (?P<go>\S+)
      | test\ (?P<cargo>\S+)\ \.\.\.\ FAILED
      | not\ ok\ \d+\ (?:-\ )?(?P<tap>.+)
    )""",
    re.MULTILINE | re.VERBOSE,
)


def failing_tests(output: str) -> list[str]:
    found = _FAILURE.finditer(without_colour(output))
    return list(dict.fromkeys(match[match.lastgroup or 0].strip()[:200] for match in found))
