"""`go test -v`. Its ids leave out the package, so tests of one name share their worst result."""

import re
from collections.abc import Sequence

from donegate.runners.base import Plan, Runner, Status, worst_of
from donegate.runners.commands import calls_of, with_arguments

_STATUSES = {"PASS": Status.PASSED, "SKIP": Status.SKIPPED, "FAIL": Status.FAILED}
# Anywhere in a line, since what a test prints may lack a line end. Go turns spaces in names into `_`.
_RESULT = re.compile(r"--- (PASS|SKIP|FAIL): (\S++) \(\d")


class Go(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        return worst_of((test, _STATUSES[word]) for word, test in _RESULT.findall(output))

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        calls = calls_of("go test", command)
        quiet = [call for call in calls if not {"-v", "-args"} & set(call["arguments"].split())]
        return Plan(with_arguments(command, [(call, "-v") for call in quiet]))


RUNNER = Go()
