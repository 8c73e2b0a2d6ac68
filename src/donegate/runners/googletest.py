"""GoogleTest, alone or behind `ctest -V`."""

import re
from collections import Counter

from donegate.runners.base import Runner, Status, worst_of

_STATUSES = {"OK": Status.PASSED, "SKIPPED": Status.SKIPPED, "FAILED": Status.FAILED}
# Anywhere in a line: ctest puts a number first, and a test's own output may lack a line end.
_EVENT = re.compile(r"\[ ++(RUN|OK|SKIPPED|FAILED) ++\] ([^\s,.]++\.[^\s,]++)")


class GoogleTest(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        events = _EVENT.findall(output)
        results = [(test, _STATUSES[word]) for word, test in events if word != "RUN"]
        crashed = Counter(test for word, test in events if word == "RUN") - Counter(test for test, _ in results)
        return worst_of(results) | dict.fromkeys(crashed, Status.FAILED)


RUNNER = GoogleTest()
