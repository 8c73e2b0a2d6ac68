"""sympy's own runner, `bin/test --verbose`. Its ids are bare function names."""

import re
from collections.abc import Iterator, Sequence

from donegate.runners.base import Canary, Plan, Runner, Status, worst_of
from donegate.runners.commands import calls_of, with_arguments

_STATUSES = {
    "ok": Status.PASSED,
    "f": Status.XFAIL,
    "X": Status.XPASS,
    "F": Status.FAILED,
    "E": Status.FAILED,
    **dict.fromkeys("swTK", Status.SKIPPED),  # skipped, slow, timed out, interrupted
}
_TEST = re.compile(r"\n(test_\w*+) ")
_FAILURE = re.compile(r"\n_*+ [^\s:]++:(test_\w*+) _*+(?=\n)")
_END_OF_FILE = re.compile(r"\[(?:OK|FAIL)\]")
_CANARY = '\n\ndef @NAME@():\n    assert "@NAME@" == ""\n'


class Sympy(Runner):
    name = "sympy"

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(f"\n{output}\n"))

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        files = tuple(re.findall(r"(?<![\w./-])(?:\./)?([\w/]*test_\w+\.py)\b", command))
        picks_tests = re.search(r"\s(-k|--slow|--split)|\b(kw|slow|split)=", command)
        calls = calls_of("bin/test", command)
        command = with_arguments(command, [(c, "" if "--verbose" in c[0] else "--verbose") for c in calls])
        test = next((test for test in tests if re.fullmatch(r"test_\w+", test, re.ASCII)), None)
        if not test:
            return Plan(command)
        return Plan(command, Canary(files, rf"^def {test}\(", test, _CANARY, required=not picks_tests))

    def own_report(self, output: str, canary: str) -> str:
        return output.rpartition("tests finished: ")[0]


def _results(output: str) -> Iterator[tuple[str, Status]]:
    _, *pieces = _TEST.split(output)
    for test, text in zip(pieces[::2], pieces[1::2], strict=True):
        if text == "ok":  # most tests, made quick
            yield test, Status.PASSED
            continue
        # The status is the last word before the next test, after a skip's reason or what the test printed.
        last = _END_OF_FILE.split(text, maxsplit=1)[0].rsplit(maxsplit=1)[-1:]
        first = text.partition("\n")[0].split(maxsplit=1)[:1]
        if word := next((word for word in last + first if word in _STATUSES), None):
            yield test, _STATUSES[word]
    for test in _FAILURE.findall(output) if ":test_" in output else ():
        yield test, Status.FAILED


RUNNER = Sympy()
