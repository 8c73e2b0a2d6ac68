"""Ruby's minitest (also with minitest-reporters' default reporter) and test-unit, each with `-v`.

Both print a test's name, then whatever the test prints, then a mark. The name stays in force after a mark,
so that a test which prints a pass of its own still gets its failure.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from donegate.runners.base import Runner, Status, worst_of
from donegate.runners.closings import Closing, tally
from donegate.runners.roll_call import Case

_STATUSES = {".": Status.PASSED, **dict.fromkeys("SOP", Status.SKIPPED), **dict.fromkeys("FE", Status.FAILED)}

_MINITEST_NAME = re.compile(r"^(?=[^\s#][^#\n]*+#test_)", re.MULTILINE)
_MINITEST_MARK = re.compile(r"(?<!\d)\d++\.\d\d (s )?= ([.SFE]) *+$", re.MULTILINE)
_UNIT_NAME = re.compile(r"^ ++(?:test: )?(.+?):\t", re.MULTILINE)
# A mark is followed by the time taken or, if there is more to say, by a ruled-off report.
_UNIT_MARK = re.compile(r"[.OPFE](?=: \(\d++\.\d++\))|[OPFE](?=\n={20})")


class Minitest(Runner):
    name = "minitest"
    titles_are_text = True
    commands = ("rails test",)
    closings = (
        Closing(
            r"\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors.*",
            tally("run test", "failure error", idle="skip"),
        ),
    )
    start = r"Run options: .*--seed"
    early = r"Interrupted\."
    failing = r"(?: +\d+\) )?(?:Failure|Error):\n(\S+#.+?)(?: \[[^\[\n]*:\d+\])?:?$"

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(chain(_minitest(output), _test_unit(output)))

    def cases(self, log: str) -> Iterable[Case]:
        # minitest-reporters lists a failure without its class, but a test must have one name whether it passes or not.
        failed = {test.partition("#")[2]: test for test, status in self.parse(log).items() if status is Status.FAILED}
        for case in super().cases(log):
            name = failed.get(case.name.removeprefix("Minitest::Result#"), case.name)
            yield replace(case, name=name, title=name)

    def spellings(self, test: str) -> Iterable[str]:
        return (test.removesuffix("."),)  # shoulda ends each name with a full stop, which rows leave out


def _minitest(output: str) -> Iterator[tuple[str, Status]]:
    for text in _MINITEST_NAME.split(output)[1:]:
        if marks := list(_MINITEST_MARK.finditer(text)):
            test = _name(text[: marks[0].start()], ending=" = " if marks[0][1] else " ")
            yield test, max(_STATUSES[mark[2]] for mark in marks)


def _name(text: str, ending: str) -> str:
    """The name that `text` begins with. If the test printed something, where it ends is a best guess."""
    line, printed, _ = text.partition("\n")
    if not printed and line.endswith(ending):
        return line.removesuffix(ending).strip()
    sentence, stop, _ = line.partition(". " + ending)
    return sentence + "." if stop else line.partition(ending)[0]


def _test_unit(output: str) -> Iterator[tuple[str, Status]]:
    _, *pieces = _UNIT_NAME.split(output)
    for test, text in zip(pieces[::2], pieces[1::2], strict=True):
        if marks := _UNIT_MARK.findall(text):
            yield test.strip(), max(_STATUSES[mark] for mark in marks)


RUNNER = Minitest()
