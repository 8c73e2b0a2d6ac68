"""`bun test`."""

import re
from collections.abc import Iterator, Mapping

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.closings import Closing, Counts, at_line_start, tally
from donegate.runners.roll_call import Case

_STATUSES = {"pass": Status.PASSED, "skip": Status.SKIPPED, "todo": Status.SKIPPED, "fail": Status.FAILED}
_RESULT = re.compile(r"^\((pass|skip|todo|fail)\) (.+)", re.MULTILINE)
_DURATION = re.compile(r" \[[\d.]++m?s\]$")
_LIST = r"\d++ tests? (?:failed|skipped|todo):\n(?:\(\w++\) .*+\n)*"
_REST = r"(?: +\d+ .*\n| *snapshots: .*\n){1,8}Ran \d+ tests? across"
# What `tail -3` and `grep` leave. Without a count of passes, only calls of `expect` show that a test ran.
_WITHOUT_PASSES = rf"(?= [1-9]\d*+ fail\n| 0 fail\n(?: .*+\n){{0,2}}.* expect\(\) calls\n){_REST}"
_COUNTS_ALONE = r" \d++ pass\n(?: \d++ (?:skip|todo)\n){0,2} 0 fail\n(?! |snapshots|Ran \d)"
_WITHOUT_THE_END = r" \d++ pass\n(?: \d++ (?:skip|todo)\n){0,2} [1-9]\d*+ fail$"


def _count(closing: str) -> Counts:
    counts = tally("pas fail", "fail")(closing)
    return counts if " pass\n" in closing else Counts(None, counts.failures)


class Bun(Runner):
    name = "bun"
    titles_are_text = True
    commands = ("bun test",)
    config_keys: Mapping[str, tuple[str, ...]] = {"bunfig.toml": ("test",)}
    closings = (
        Closing(rf" +\d+ pass\n{_REST}", _count),
        Closing(f"{_COUNTS_ALONE}|{_WITHOUT_PASSES}|{_WITHOUT_THE_END}", _count, in_roll_call=False),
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
