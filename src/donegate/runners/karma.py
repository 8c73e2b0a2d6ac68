"""Karma: the outlines of the `mocha` and `spec` reporters, and the failures that `progress` and `dots` name."""

import re
from collections.abc import Iterator

from donegate.runners.base import FINISHED, SCRIPT_ENDING, Runner, Status, worst_of
from donegate.runners.mocha import LONGEST_TITLE, outline

_MARKS = {"✔": Status.PASSED, "✓": Status.PASSED, "✖": Status.FAILED, "✗": Status.FAILED, "-": Status.SKIPPED}
_MOCHA_RESULT = re.compile(r"([✔✖]) (.*)")
_SPEC_RESULT = re.compile(r"([✓✗-]) (.*)")
_INDENTED = re.compile(r"^( {2,32}+)(\S.*)", re.MULTILINE)
_BROWSER = r"^(\w[\w .]{0,60}+\([^()\n]{1,60}+\))"
_FAILURE = re.compile(rf"{_BROWSER} (.+) FAILED$", re.MULTILINE)
_PROGRESS = re.compile(
    rf"{_BROWSER}: Executed (\d{{1,9}}) of (\d{{1,9}})(?: \((\d{{1,9}}) FAILED\))?(?: \(skipped (\d{{1,9}})\))?"
    r"( ERROR| DISCONNECTED)?",
    re.MULTILINE,
)


class Karma(Runner):
    name = "karma"
    titles_are_text = True
    commands = ("karma start",)
    config_files = rf"karma\.(config|conf|setup)\.({SCRIPT_ENDING}|json)"

    def parse(self, output: str) -> dict[str, Status]:
        tests, summary, _ = output.rpartition("\nSUMMARY:\n")
        if summary and not _PROGRESS.search(output):
            return worst_of(_mocha_results(tests.split("Starting browser", 1)[-1]))
        return _failures_of_a_whole_run(output)


def _mocha_results(output: str) -> Iterator[tuple[str, Status]]:
    for suites, mark, title in (*outline(output, _MOCHA_RESULT), *_official_outline(output)):
        test = " > ".join([*suites, title.removesuffix(" (skipped)")])
        yield test, Status.SKIPPED if title.endswith(" (skipped)") else _MARKS[mark]


def _official_outline(output: str) -> Iterator[tuple[list[str], str, str]]:
    """Tests as the official lists file them: only a heading deeper than the one before it gets into an id."""
    suites: list[str] = []
    previous = 0
    for indent, line in _INDENTED.findall(output):
        if test := _MOCHA_RESULT.match(line):
            yield suites, test[1], test[2].strip()
            continue
        if len(indent) > previous:
            suites = [*suites[:32], line[:LONGEST_TITLE]]
        elif len(indent) < previous:
            suites = suites[:-1]
        previous = len(indent)


def _failures_of_a_whole_run(output: str) -> dict[str, Status]:
    """Nothing at all unless the run got through its tests, since silence about one is taken for a pass."""
    last = {browser: counts for browser, *counts in _PROGRESS.findall(output)}
    # Rows that start several browsers list what happens in Chrome.
    last = {browser: counts for browser, counts in last.items() if "Chrom" in browser} or last
    results = [(test.strip(), Status.FAILED) for browser, test in _FAILURE.findall(output) if browser in last]
    results += [(" ".join([*suites, title]), _MARKS[mark]) for suites, mark, title in outline(output, _SPEC_RESULT)]
    named = sum(status is Status.FAILED for _, status in results)
    for *numbers, broke_off in last.values():
        executed, total, failed, skipped = (int(number or 0) for number in numbers)
        # One focused test makes all the others count as skipped.
        if broke_off or executed + skipped < total or executed <= skipped or named < failed:
            return {}
    return FINISHED | worst_of(results) if last else {}


RUNNER = Karma()
