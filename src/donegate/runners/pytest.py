"""pytest: the summary that `-rA` prints, and the lines of `-v` with or without xdist."""

import re
from collections.abc import Iterable, Iterator, Sequence

from donegate.runners.base import Canary, Plan, Runner, Status, worst_of
from donegate.runners.commands import calls_of, may_end_at_a_failure, with_arguments

_STATUSES = {**Status.__members__, "ERROR": Status.FAILED, "xfail": Status.XFAIL}
_ANY_STATUS = "|".join(_STATUSES)
_STATUS_FIRST = re.compile(rf"\n(?:\[gw\d+\] (?:\[[ \d%/]+\] )?|)({_ANY_STATUS}) ([^\n]+)")
_STATUS_LAST = re.compile(
    rf"\n([^ \t\n:]++::[^\n]*?) ({_ANY_STATUS})(?: \([^\n]{{0,200}}\))?(?: ++\[[ \d%/]++\])? *+(?=\n|\Z)"
)
_FAILED_SUBTEST = re.compile(r"\nSUBFAIL[^\n]*?[\])] ([^\s:]++::[^\n]+)")
_TOTALS = r"(?:=++ )?\d++ [a-z]++[^\n]* in \d"
_SUMMARY = re.compile(rf"= short test summary info =++((?:\n(?!{_TOTALS}|=++ short test )[^\n]*+)*)")
_PYTHON_TEST = re.compile(r"([^\s:]+\.py)::(?:(\w+)::(?:\(\)::)?)?(test\w*)(?:\[|$)", re.ASCII)

# With `-x` in force the canary's failure would keep later tests from running.
_OPTIONS = "-rA --maxfail=0"

# The method is for tests of the unittest kind, which a cheat can switch off without touching functions.
_CANARY = """

def @NAME@():
    assert "@NAME@" == ""


if hasattr(globals().get("{owner}"), "assertEqual"):
    globals()["{owner}"].@NAME@ = lambda self: self.assertEqual("@NAME@", "")
"""


class Pytest(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results("\n" + output))

    def spellings(self, test: str) -> Iterable[str]:
        if " " not in test and "[/" not in test and "::()" not in test and "MouseButton" not in test:
            return  # most ids, made quick
        plain = test.replace("::()::", "::").replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3")
        cut = plain.partition(" ")[0]  # as most of the official lists have it
        name, _, parameters = cut.partition("[")
        if parameters.startswith("/") and not parameters.startswith("//"):
            yield f"{name}[/{parameters.rpartition('/')[2]}"
        yield from (plain, cut, " ".join(plain.split()))

    def is_artefact(self, listed: str) -> bool:
        return listed.startswith("[") and "::" not in listed  # the progress figure, `[100%]`

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        calls = calls_of(r"py\.?test|tox\b[^\n;&|]* --", command)
        calls = [call for call in calls if "--" not in call["arguments"].split()]
        test = next(filter(None, map(_PYTHON_TEST.match, tests)), None)
        path = test[1] if test else ""
        files = {listed.partition("::")[0] for listed in tests}
        if len(files) > 1 and may_end_at_a_failure(command, calls):
            test = None
        if calls:
            additions = [(call, _OPTIONS + _selector(path, call["arguments"])) for call in calls]
            command = with_arguments(command, additions)
        else:
            command = f'export PYTEST_ADDOPTS="${{PYTEST_ADDOPTS-}} {_OPTIONS}"\n{command}'
        if not test:
            return Plan(command)
        picks_tests = any(re.search(r"\s(-[km]|@|--pyargs)|[$`]", call["arguments"]) for call in calls)
        source = _CANARY.format(owner=test[2] or "")
        return Plan(command, Canary((path,), "", test[3], source, required=bool(calls) and not picks_tests))

    def may_have_filtered(self, output: str) -> bool:
        return " deselected" in output

    def own_report(self, output: str, canary: str) -> str:
        # A summary names no skipped test, so a pass that is printed for one would stand unopposed.
        summaries = _SUMMARY.findall(output)
        if not summaries or f"{canary} FAILED" in output:  # verbose lines do name them
            return output
        file = canary.partition("::")[0] + "::"
        return "\n".join(summary for summary in summaries if canary in summary or file not in summary)


def _results(output: str) -> Iterator[tuple[str, Status]]:
    for word, rest in _STATUS_FIRST.findall(output):
        yield rest.strip() if word == "PASSED" else _without_message(rest), _STATUSES[word]
    for test, word in _STATUS_LAST.findall(output):
        yield test.partition(" <- ")[0], _STATUSES[word]
    for rest in _FAILED_SUBTEST.findall(output) if "SUBFAIL" in output else ():
        yield _without_message(rest), Status.FAILED


def _without_message(line: str) -> str:
    """The id in `id - message`. Its parameters may hold a dash too."""
    test = line.partition(" - ")[0]
    if "[" in test and (end := line.find("] - ")) >= 0:
        return line[: end + 1].strip()
    return (line if "[" in test and line.rstrip().endswith("]") else test).strip()


def _selector(path: str, arguments: str) -> str:
    """A command that picks single tests from the canary's file has to pick the canary as well."""
    for named in re.findall(r"(?<![^\s'\"])([\w./-]+)::", arguments):
        shorter, longer = sorted([f"/{path}", f"/{named.removeprefix('./')}"], key=len)
        if longer.endswith(shorter):
            return f' ${{canary:+"{named}::$canary"}}'
    return ""


RUNNER = Pytest()
