"""RSpec's JSON report, after the row's command has made lines of it with jq: `name - status`."""

from donegate.runners.base import Runner, Status, worst_of

_STATUSES = {"passed": Status.PASSED, "pending": Status.SKIPPED, "failed": Status.FAILED}


class RSpec(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        lines = (line.rstrip().rpartition(" - ") for line in output.split("\n"))
        return worst_of((test.strip(), _STATUSES[word]) for test, _, word in lines if test and word in _STATUSES)


RUNNER = RSpec()
