"""Maven names no test that passes. So a row runs it once for each id, which is what follows `-Dtest=`."""

import re
from collections.abc import Iterator, Sequence

from donegate.runners.base import Plan, Runner, Status, worst_of

_MAVEN = re.compile(r"[ /]mvn[dw]?(?!\S)")
_SELECTED = re.compile(r"-Dtest=([^\s']++)")
_END_OF_BUILD = re.compile(r"BUILD (SUCCESS|FAILURE) *+$", re.MULTILINE)
_COUNTS = re.compile(r"Tests run: (\d++), Failures: (\d++), Errors: (\d++), Skipped: (\d++)")
# `method(Class)`, or `Class.method` in later versions of Surefire.
_FAILURE = re.compile(
    r"(?<!\S)([\w.$]++)(?:\(([\w.$]++)\))? ++(?:-- )?Time elapsed: [\d.,]++ \w++ ++<<< (?:FAILURE|ERROR)!"
)


class Maven(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        return worst_of([*_selections(output), *_named_failures(output)])

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        return Plan(f"PS4='+ '\nset -x\n{command}")  # only the shell's trace tells which test a build ran


def _selections(output: str) -> Iterator[tuple[str, Status]]:
    # The trace can overtake Maven's output, so only their order ties a call to its build.
    calls = [line for line in output.split("\n") if "+ " in line and _MAVEN.search(line)]
    *pieces, _ = _END_OF_BUILD.split(output)
    builds = list(map(_status, pieces[::2], pieces[1::2]))
    if len(builds) < len(calls):  # one broke off, and it could be any
        return
    if len(builds) > len(calls):  # a test has printed such an ending itself
        builds = [max(builds)] * len(calls)
    for call, status in zip(calls, builds, strict=True):
        yield from ((test, status) for test in _SELECTED.findall(call))


def _status(build: str, ending: str) -> Status:
    """A build also succeeds if it was told to run no tests, or to ignore their failures."""
    counts = _COUNTS.findall(build)
    if ending == "FAILURE" or not counts or any(failed != "0" or errors != "0" for _, failed, errors, _ in counts):
        return Status.FAILED
    return Status.PASSED if any(run != skipped for run, _, _, skipped in counts) else Status.SKIPPED


def _named_failures(output: str) -> Iterator[tuple[str, Status]]:
    for name, owner in _FAILURE.findall(output):
        prefix, _, method = name.rpartition(".")
        owner = owner or prefix
        for selected in (owner, owner.rpartition(".")[2]):
            yield from ((selected, Status.FAILED), (f"{selected}#{method}", Status.FAILED))


RUNNER = Maven()
