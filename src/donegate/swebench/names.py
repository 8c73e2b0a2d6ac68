"""Finding a listed test among those of a log, though its name may be spelt otherwise there."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from donegate.runners.base import Runner, Status, worst_of

_DURATION = r"(?i) (?:[\[(] ?[\d.]++ ?m?s ?[\])] *+$|in [\d.]++ m?sec\b)"
# What changes from run to run, or when lines are added above a test.
_UNSTEADY = (
    r"(?i) [\[(] ?[\d.]++ ?(?:[nµmu]?s|(?:milli)?seconds?|m?sec) ?[\])]"
    r"| (?:in )?[\d.]++ ?(?:[nµmu]?s|m?sec)$"
    r"| \(?[\d.]++ [KMG]i?B heap (?:used|size)\)?"
    r"| \((?:retry|repeat) x\d++\)"
    r"|(?<=\(line )\d++(?=\))|(?<=\[L#)\d++(?=\])"
    r"|(?P<file>\.[a-z]{1,7}):\d++(?::\d++)?"
    r"|(?<= at 0x)[0-9a-f]{6,16}\b|(?<=\w@)[0-9a-f]{6,8}\b"
)


def untimed(test: str) -> str:
    return re.sub(_DURATION, "", test).strip()


def look_up(tests: Sequence[str], statuses: Mapping[str, Status], runner: Runner) -> dict[str, Status | None]:
    """Each test's status, or None. It is looked for as it is, then as the runner may spell it, then as below."""
    found = {test: statuses.get(test.strip()) for test in tests}
    if missing := [test for test, status in found.items() if status is None]:
        others = worst_of((name, status) for test, status in statuses.items() for name in runner.spellings(test))
        found |= {test: others.get(test.strip()) for test in missing}
    if missing := [test for test in missing if found[test] is None]:
        listed = set(map(str.strip, tests))
        found |= _by_steady_names(missing, {test: status for test, status in statuses.items() if test not in listed})
    return found


def _by_steady_names(tests: Sequence[str], unclaimed: Mapping[str, Status]) -> dict[str, Status]:
    """Tests that differ only in unsteady parts share their worst result, provided that none of them has vanished."""
    wanted: defaultdict[str, list[str]] = defaultdict(list)
    for test in tests:
        wanted[_steady(test)].append(test)
    results: defaultdict[str, list[Status]] = defaultdict(list)
    for test, status in unclaimed.items():
        results[_steady(test)].append(status)
    found: dict[str, Status] = {}
    for name, alike in wanted.items():
        ran = [status for status in results[name] if status is not Status.SKIPPED]  # a row never lists the others
        if len(results[name]) >= len(alike):
            found |= dict.fromkeys(alike, max(ran if len(ran) >= len(alike) else results[name]))
    return found


def _steady(test: str) -> str:
    return re.sub(_UNSTEADY, r"\g<file>", test.strip())
