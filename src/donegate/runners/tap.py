"""node:test, through its TAP and spec reporters. The TAP of Mocha, QUnit and tape is read the same way."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from donegate.runners.base import SCRIPT_ENDING, Runner, Status, worst_of
from donegate.runners.closings import Closing, at_line_start, tally
from donegate.runners.injection import into_node
from donegate.runners.narrowing import write_json
from donegate.runners.roll_call import Case

# Subtests are indented by four spaces, Mocha's error messages by two.
_TAP_LINE = re.compile(
    r"^(?P<indent>(?>(?: {4})*))(?:(?P<word>ok|not ok) \d++(?P<rest> .+)|# (?P<comment>.+))"
    r"(?P<details>\n(?P<margin> ++)---\n(?:(?P=margin).*+\n|\n(?=(?P=margin)))*)?"
    # A block of YAML quotes values, which may look like results.
    r"|^(?P<stray> ++)---\n(?:(?P=stray).*+\n)*",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(r" # (skip|todo)\b", re.IGNORECASE)
_STATUSES = {
    ("ok", ""): Status.PASSED,
    ("ok", "skip"): Status.SKIPPED,
    ("ok", "todo"): Status.XPASS,
    ("not ok", "todo"): Status.XFAIL,
}
_SPEC_LINE = r"((?>(?:  )*))([▶✔✖⚠﹣]) (.+?)(?: \(([\d.]++)ms\)( # .*)?| (# (?:SKIP|TODO)))?$"
_SPEC_FAILURE = r"test at .*\n✖ (.+?)(?: \([\d.]+ms\))?$"
_SPEC_LIST = r"✖ failing tests:\n(?:\n|test at .*+\n[✖⚠] .*+\n| .*+\n)*"
_COUNTS = r"[#ℹ] tests \d+(?:\n[#ℹ] +(?:suites|pass|fail|cancelled|skip|skipped|todo) +\d+)+"  # noqa: RUF001
# Node reports a file that has no tests, or that ends early, as if it were a test.
_FILE = rf"(?:/.*|(?=\S*(?:test|spec))\S+)\.{SCRIPT_ENDING}"
_DEEPEST = 16  # since the name of every test in a suite repeats the suite's
_LONGEST_TITLE = 300


class _Result(NamedTuple):
    suites: list[str]
    text: str
    """What follows its number, without a directive."""
    status: Status
    details: str


class NodeTest(Runner):
    name = "node:test"
    titles_are_text = True
    commands = ("node --test", "tsx --test")
    closings = (Closing(_COUNTS, tally("pas fail cancelled", "fail cancelled", form=r"(?P<word>[a-z]+) +(?P<n>\d+)")),)
    start = r"TAP version \d+$"
    early = r"Bail out!|. cancelled [1-9]| +exitCode: \d"
    passes_line_by_line = True

    def narrow(self, folder: str, command: str, only: Sequence[Case]) -> list[str]:
        """By the outermost title, since a name does not tell whether that is a suite or a test that has to run."""
        if any(not case.title and re.fullmatch(_FILE, case.name) for case in only):
            return []
        outermost = sorted({case.name.partition(" > ")[0] for case in only if not case.file})
        return [write_json(f"{folder}/node_test.json", outermost), *into_node(folder, command, "node_test.cjs")]

    def parse(self, output: str) -> dict[str, Status]:
        # The dash is optional, and some lists keep it.
        return worst_of(
            (text.strip(), result.status)
            for result in _tap_results(output)
            for text in (result.text, result.text.removeprefix(" - "))
        )

    def started(self, log: str) -> int:
        """Other programs end their TAP with a plan and no counts, which is no crash."""
        plans, counts = (len(at_line_start(pattern).findall(log)) for pattern in (r"1\.\.\d++$", _COUNTS))
        return max(0, super().started(log) - max(0, plans - counts))

    def cases(self, log: str) -> Iterator[Case]:
        has_spec = "ℹ tests " in log  # noqa: RUF001
        if not has_spec or "\n# tests " in log:  # the spec reporter lets through what a test prints
            yield from _tap_cases(log)
        if has_spec:
            yield from _spec_cases(log)


def _tap_results(output: str) -> Iterator[_Result]:
    suites: list[str] = []
    heading = ""
    for line in _TAP_LINE.finditer(output):
        depth = len(line["indent"] or "") // 4
        if line["word"]:
            text, directive, *_ = [*_DIRECTIVE.split(line["rest"], maxsplit=1), ""]
            status = _STATUSES.get((line["word"], directive.lower()), Status.FAILED)
            # tape names an assertion by its message, under its test's title
            outer = suites[:depth] if text.startswith(" - ") or not heading else [heading]
            yield _Result(outer, text, status, line["details"] or "")
        elif (comment := (line["comment"] or "")[:_LONGEST_TITLE]).startswith("Subtest: "):
            suites = [*suites[:depth], comment.removeprefix("Subtest: ")][:_DEEPEST]
        elif comment:
            heading = comment


def _tap_cases(log: str) -> Iterator[Case]:
    for suites, text, status, details in _tap_results(log):
        title = text.removeprefix(" - ").strip()
        is_suite, only_subtests_failed = "  type: 'suite'" in details, "  failureType: 'subtestsFailed'" in details
        if is_suite and (only_subtests_failed or status is not Status.FAILED):
            continue
        printed = title if text.startswith(" - ") else " ".join([*suites, title])
        path = [re.sub(r"\\([#\\])", r"\1", part) for part in (*suites, title)]
        yield _case(path, status, "" if only_subtests_failed else printed, is_suite=is_suite)


def _spec_cases(log: str) -> Iterator[Case]:
    """This reporter prints a suite as it does a test with subtests. It lists those that failed by themselves."""
    listed = set(at_line_start(_SPEC_FAILURE).findall(log))
    suites: list[str] = []
    for indent, mark, title, time, *remarks in at_line_start(_SPEC_LINE).findall(
        at_line_start(_SPEC_LIST).sub("", log)
    ):
        depth, remark = len(indent) // 2, "".join(remarks)
        if mark == "▶" and not time:
            suites = [*suites[:depth], title][:_DEEPEST]
            continue
        if not (time or remark or title in listed):  # a test has printed it
            continue
        has_subtests, suites = suites[depth : depth + 1] == [title], suites[:depth]
        status = Status.SKIPPED if remark or mark in "⚠﹣" else Status.FAILED if mark == "✖" else Status.PASSED
        if not has_subtests or title in listed:
            yield _case([*suites, title], status, title, is_suite=has_subtests)


def _case(path: list[str], status: Status, printed: str, *, is_suite: bool) -> Case:
    name, printed = " > ".join(path), printed if status is Status.FAILED else ""
    if len(path) == 1 and re.fullmatch(_FILE, name):
        return Case(name, status, name, printed=printed)
    # An expected failure that passes does not fail the run.
    status = Status.SKIPPED if status is Status.XPASS else status
    return Case(name, status, title="" if is_suite else path[-1], printed=printed)


RUNNER = NodeTest()
