"""`bun test`."""

import re
from collections.abc import Iterator, Mapping

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.closings import Closing, at_line_start, tally
from donegate.runners.roll_call import Case

_STATUSES = {"pass": Status.PASSED, "skip": Status.SKIPPED, "todo": Status.SKIPPED, "fail": Status.FAILED}
_RESULT = re.compile(r"^\((pass|skip|todo|fail)\) (.+)", re.MULTILINE)
_DURATION = re.compile(r" \[[\d.]++m?s\]$")
_LIST = r"\d++ tests? (?:failed|skipped|todo):\n(?:\(\w++\) .*+\n)*"


class Bun(Runner):
    name = "bun"
    titles_are_text = True
    commands = ("bun test",)
    config_keys: Mapping[str, tuple[str, ...]] = {"bunfig.toml": ("test",)}
    closings = (
        Closing(r" +\d+ pass\n(?: +\d+ .*\n| *snapshots: .*\n){1,8}Ran \d+ tests? across", tally("pas fail", "fail")),
    )
    start = r"bun test v\d"
    early = r" +\d+ errors?$|Bailed out after"

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))

    def cases(self, log: str) -> Iterator[Case]:
        # The list at the end repeats those that failed or were skipped.
        for test, status in _results(at_line_start(_LIST).sub("", log)):
            yield Case(test, status, title=test.rpartition(" > ")[2], printed=test if status is Status.FAILED else "")


def _results(output: str) -> Iterator[tuple[str, Status]]:
    return ((_DURATION.sub("", test.rstrip()), _STATUSES[word]) for word, test in _RESULT.findall(output))


RUNNER = Bun()
