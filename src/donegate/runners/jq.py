"""automake's test driver, which jq's `make check` uses. A test is a whole script or program."""

import re

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.closings import Closing, tally

_STATUSES = {
    "PASS": Status.PASSED,
    "XFAIL": Status.XFAIL,
    "SKIP": Status.SKIPPED,
    "XPASS": Status.XPASS,
    "FAIL": Status.FAILED,
    "ERROR": Status.FAILED,
}
_RESULT = re.compile(rf"^({'|'.join(_STATUSES)}): (.+)", re.MULTILINE)


class Automake(Runner):
    name = "jq"
    closings = (
        Closing(
            r"# TOTAL: \d++(?:\n# (?:X?PASS|X?FAIL|SKIP|ERROR): ++\d++){6}",
            tally("pas xfail fail xpas error", "fail xpas error", passed="pas", form=r"(?P<word>\w+): +(?P<n>\d+)"),
        ),
    )

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of((test.strip(), _STATUSES[word]) for word, test in _RESULT.findall(output))


RUNNER = Automake()
