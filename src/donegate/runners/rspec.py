"""RSpec's JSON report, after the row's command has made lines of it with jq: `name - status`."""

from collections.abc import Mapping, Sequence

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.closings import Closing, Kind, tally

_STATUSES = {"passed": Status.PASSED, "pending": Status.SKIPPED, "failed": Status.FAILED}


class RSpec(Runner):
    name = "rspec"
    titles_are_text = True
    commands = ("rspec",)
    other_commands: Mapping[str, Kind | None] = {"rspec -v": None}
    config_files = r"\.rspec(-local)?"
    closings = (Closing(r"\d+ examples?, \d+ failures?.*", tally("example", "failure error", idle="pending")),)
    early = r".*errors? occurred outside of examples|RSpec is shutting down"
    failing = r"rspec '?(\S+?)(?::\d+|\[[\d:]+\])'? # (.+)"

    def is_quiet(self, arguments: Sequence[str]) -> bool | None:
        return True if {"-f", "-o"} & set(arguments) else None

    def stops_in_silence(self, command: str, log: str) -> bool:
        return "--fail-fast" in command

    def parse(self, output: str) -> dict[str, Status]:
        lines = (line.rstrip().rpartition(" - ") for line in output.split("\n"))
        return worst_of((test.strip(), _STATUSES[word]) for test, _, word in lines if test and word in _STATUSES)


RUNNER = RSpec()
