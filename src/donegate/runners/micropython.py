"""MicroPython's `run-tests.py`. A test is a file."""

import re

from donegate.runners.base import Runner, Status, worst_of

_STATUSES = {"pass": Status.PASSED, "skip": Status.SKIPPED, "FAIL": Status.FAILED}
_RESULT = re.compile(r"^(pass|skip|FAIL) ++(.+?\.py)(?!\S)", re.MULTILINE)


class MicroPython(Runner):
    name = "micropython"

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of((test, _STATUSES[word]) for word, test in _RESULT.findall(output))


RUNNER = MicroPython()
