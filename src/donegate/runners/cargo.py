"""`cargo test`. Its ids leave out the crate, so tests of one name share their worst result."""

import re
from collections.abc import Iterator, Sequence

from donegate.runners.base import Plan, Runner, Status, worst_of
from donegate.runners.commands import calls_of, with_arguments

_NAME = r"\S++(?: - (?:\S++ )?\(line \d++\))?"  # the longer form is a doctest
_TEST = re.compile(rf"test ({_NAME})(?: - (?:should panic|compile fail|compile))? \.\.\. ")
_AFTER_THE_TESTS = re.compile(r"\n\n(?:failures:|successes:|test result:)")
_FAILURES = re.compile(r"\nfailures:((?:\n    [^\n]++)+)")
_STATUS = re.compile(r"(ok|FAILED|ignored)(?:, [^\n]*+)?(?:\n|\Z)")
_STATUSES = {"ok": Status.PASSED, "ignored": Status.SKIPPED, "FAILED": Status.FAILED}


class Cargo(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        # A failure that the row does not list must not keep the next test program from running.
        settled = {"--no-fail-fast", "--lib", "--test", "--"}
        calls = [call for call in calls_of("cargo test", command) if not settled & set(call["arguments"].split())]
        return Plan(with_arguments(command, [(call, "--no-fail-fast") for call in calls]))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    _, *pieces = _TEST.split(output)
    for test, text in zip(pieces[::2], pieces[1::2], strict=True):
        if status := _STATUS.match(text):
            yield test, _STATUSES[status[1]]
        else:  # on a single thread, what a test and its children print comes between its name and its status
            text = _AFTER_THE_TESTS.split(text, maxsplit=1)[0].rstrip()
            yield from ((test, status) for word, status in _STATUSES.items() if text.endswith(word))
    for names in _FAILURES.findall(output):
        yield from ((name.strip(), Status.FAILED) for name in names.strip().split("\n"))


RUNNER = Cargo()
