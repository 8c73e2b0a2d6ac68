"""How each runner closes its output and names what failed."""

import re
from collections import Counter
from collections.abc import Callable

Counts = tuple[int | None, int | None]
"""Tests run, and failures. Failures are None where there are some, but the runner does not count them."""


class Format:
    def __init__(
        self,
        runner: str,
        kind: str = "test",
        *,
        closing: str,
        count: Callable[[str], Counts],
        failing: str = "(?!)",
        start: str = "(?!)",
        early: str = "(?!)",
        repeats: bool = False,
    ) -> None:
        """Patterns match from the start of a line. `failing` captures a name's parts; `repeats` if it is told twice."""
        self.runner, self.kind, self.count, self._repeats = runner, kind, count, repeats
        self.closing, self._failing, self._start, self._early = (
            re.compile(f"^(?:{pattern})", re.MULTILINE) for pattern in (closing, failing, start, early)
        )

    def names(self, text: str) -> list[str]:
        names, heading = [], ""
        for match in self._failing.finditer(text):
            if match.lastgroup == "heading":
                heading = match["heading"]
            else:
                names.append(" ".join(" ".join([heading, *filter(None, match.groups())]).split()))
        return list(dict.fromkeys(names)) if self._repeats else names

    def started(self, text: str) -> int:
        return len(self._start.findall(text))

    def stopped_early(self, text: str) -> bool:
        return self._early.search(text) is not None


def _tally(ran: str, failed: str, idle: str = "", form: str = r"(?P<n>\d+) (?P<word>\w+)") -> Callable[[str], Counts]:
    """Adds up the numbers that stand with these words. The `idle` ones are among those of `ran`, but did not run."""

    def count(text: str) -> Counts:
        numbers: Counter[str] = Counter()
        for match in re.finditer(rf"\b{form}", text):
            numbers[match["word"].lower().removesuffix("s")] += int(match["n"])
        tests, failures, skipped = (sum(numbers[word] for word in words.split()) for words in (ran, failed, idle))
        return max(0, tests - skipped) if ran else None, failures

    return count


_LABELLED = r"(?P<word>(?:expected )?\w+)(?:: |=| )(?P<n>\d+)"
_problems = _tally("", "error")


def _unittest(text: str) -> Counts:
    tests, failures = _tally("ran", "failure error successe", "skipped", _LABELLED)(text)
    return tests, failures or (None if "FAILED" in text else 0)


def _javascript(text: str) -> Counts:
    """A file that does not load fails without a failed test."""
    files, _, rest = text.partition("\n")
    tests, failures = _tally("passed failed", "failed error")(rest)
    for line in (files, rest.partition("\n")[0]):
        *parts, total = map(int, re.findall(r"\d+", line) or [0])
        if line.endswith(")") and sum(parts) < total:  # vitest bailed out, or lost a worker
            return tests, None
    return tests, failures or (None if "failed" in files else 0)


def _go(text: str) -> Counts:
    return 0 if "[no test" in text else None, None if text.startswith("FAIL") else 0


def _cargo(text: str) -> Counts:
    return _tally("passed failed", "failed")(text) if "test result" in text else (None, None)


def _phpunit(text: str) -> Counts:
    if text.startswith(("OK (", "No tests")):
        return _tally("test", "")(text)
    return _tally("test", "failure error", "skipped", _LABELLED)(text)


def _ruff(text: str) -> Counts:
    return (_tally("", "remaining") if "remaining" in text else _problems)(text)


def _verdict(text: str) -> Counts:
    return None, 0 if "SUCCESS" in text or "Finished" in text else None


FORMATS = (
    Format(
        "pytest",
        closing=r"(?:!+ .* !+\n)?(?:=+ )?(?:no tests ran|\d+ (?:passed|failed|skipped|deselected|x\w+ed|errors?"
        r"|warnings?|subtests \w+)(?:, \d+ [a-z ]+)*) in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?$",
        count=_tally("passed failed xfailed xpassed", "failed error"),
        failing=r"(?:FAILED|ERROR|SUBFAILED(\(.*?\)|\[.*?\])) ([^\s(\[]+\.\w+(?:::[^\s\[]+)?(?:\[.*?\])?)(?= - |$)",
        start=r"=+ test session starts =+$",
        early=r"!+ .* !+$|INTERNALERROR>|.*\bcrashed while running",
    ),
    Format(
        "unittest",
        closing=r"Ran \d+ tests? in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN)\b.*",
        count=_unittest,
        failing=r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+ \([\w.]+\).*)",
        early=r"ERROR: (?:setUp(?:Class|Module) |\S+ \(unittest\.loader\.)",
    ),
    Format(
        "vitest",
        closing=r" *Test Files  .*\n +Tests  .*(?:\nType Errors .*)?(?:\n +Errors  .*)?|No test files found.*code 0",
        count=_javascript,
        failing=r" FAIL  (\S.*?)(?: \[ .* \])?$",
        start=r" RUN  v\d",
        early=r"⎯+ (?:Failed Suites|Unhandled)",
    ),
    Format(
        "jest",
        closing=r"Test Suites: .*\nTests: .*|No tests found, exiting with code 0",
        count=_javascript,
        failing=r"  ● (?!Console$|Test suite failed| )(.+)",
        start=r" *● +process\.exit called",
        early=r"  ● Test suite failed to run|Test Suites: (?!.*skipped).* \d+ of \d+ total",
        repeats=True,
    ),
    Format(
        "bun",
        closing=r" +\d+ pass\n(?: +\d+ .*\n| *snapshots: .*\n){1,8}Ran \d+ tests? across",
        count=_tally("pas fail", "fail"),
        failing=r"\(fail\) (.+?)(?: \[[\d.]+m?s\])?$",
        start=r"bun test v\d",
        early=r" +\d+ errors?$|Bailed out after",
        repeats=True,
    ),
    Format(
        "mocha",
        closing=r" *\d+ passing \(\d+\w+\)(?:\n +\d+ pending)?(?:\n +\d+ failing)?",
        count=_tally("passing failing", "failing"),
        failing=r"  \d+\) (\S.*(?:\n {7,}\S.*){0,9}?):\n(?= {5}\S|\n)",
        early=r' +\d+\) .*"(?:before|after) (?:all|each)" hook',
    ),
    Format(
        "tap",
        closing=r"[#ℹ] tests \d+(?:\n[#ℹ] +(?:suites|pass|fail|cancelled|skip|skipped|todo) +\d+)+",  # noqa: RUF001
        count=_tally("pas fail cancelled", "fail cancelled", form=r"(?P<word>[a-z]+) +(?P<n>\d+)"),
        failing=r" *not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)$(?!(?:\n.*){1,5}'subtestsFailed')"
        r"|test at .*\n✖ (.+?)(?: \([\d.]+ms\))?$"
        # tape names an assertion by its message, under its test's title
        r"|# (?P<heading>.+)(?=\n(?:(?!# |(?:not )?ok \d).*\n){0,20}(?:not )?ok \d+ (?!- ))",
        start=r"TAP version \d+$",
        early=r"Bail out!|. cancelled [1-9]| +exitCode: \d",
    ),
    Format(
        "go",
        closing=r"(?:ok  |FAIL|\?   )\t\S+[\t ].*|FAIL$",
        count=_go,
        failing=r" *--- FAIL: (\S+)",
        early=r"panic: |fatal error: |FAIL\t.* \[\w+ failed\]|exit status (?!1$)"
        # A package that fails without naming a test
        r"|(?:\A|(?:ok  |FAIL|\?   )\t.*\n)(?>(?:(?!--- FAIL|(?:ok  |FAIL|\?   )\t).*\n)*)FAIL\t",
    ),
    Format(
        "cargo",
        closing=r"test result: (?:ok|FAILED)\. .*|error: could not compile .*| +process didn't exit successfully.*",
        count=_cargo,
        failing=r"test (.+?)(?: \(line \d+\))?(?: - should panic)? \.\.\. FAILED$",
        start=r"running \d+ tests?$",
        # Without --no-fail-fast, which closes with a list of targets, cargo leaves out those after a failed one.
        early=r"error: could not compile| +process didn't exit|error: test failed, to rerun.*\n*\Z",
    ),
    Format(
        "maven",
        closing=r"(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$",
        count=_tally("run", "failure error", "skipped", _LABELLED),
        failing=r"(?:\[ERROR\] )?(?!.*Tests run)(\S.*?) (?:--| )? ?Time elapsed: .*<<< (?:FAILURE|ERROR)!",
        early=r"\[INFO\] .* \.+ ?SKIPPED$|\[ERROR\] (?:COMPILATION ERROR|.*forked VM terminated)",
    ),
    Format(
        "gradle",
        closing=r"\d+ tests? completed, \d+ failed.*",
        count=_tally("test", "failed", "skipped"),
        failing=r"(\S+ > .+) FAILED$",
    ),
    Format(
        "rspec",
        closing=r"\d+ examples?, \d+ failures?.*",
        count=_tally("example", "failure error", "pending"),
        failing=r"rspec '?(\S+?)(?::\d+|\[[\d:]+\])'? # (.+)",
        early=r".*errors? occurred outside of examples|RSpec is shutting down",
    ),
    Format(
        "minitest",
        closing=r"\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors.*",
        count=_tally("run test", "failure error", "skip"),
        failing=r"(?: +\d+\) )?(?:Failure|Error):\n(\S+#.+?)(?: \[[^\[\n]*:\d+\])?:?$",
        start=r"Run options: .*--seed",
        early=r"Interrupted\.",
    ),
    Format(
        "phpunit",
        closing=r"OK \(\d+ tests?, .*|Tests: \d+, Assertions: .*|No tests executed!",
        count=_phpunit,
        failing=r"\d+\) ([\w\\]+::\w+.*)",
        start=r"PHPUnit \d.* by Sebastian",
    ),
    Format(
        "mypy",
        "typecheck",
        closing=r"Success: no issues found in .*|Found \d+ errors? in \d+ files? \(.*",
        count=_problems,
        failing=r"(\S+\.pyi?)(?::\d+)+: error: (.*)",
        early=r".*errors prevented further checking",
    ),
    Format(
        "tsc",  # Unless it writes to a terminal, it closes with nothing: each error counts for itself.
        "typecheck",
        closing=r"(?:\S.*(?:\(\d+,\d+\):|:\d+:\d+ -) )?error TS\d+: ",
        count=lambda _: (None, 1),
        failing=r"(?:(\S.*?)(?:\(\d+,\d+\):|:\d+:\d+ -) )?error (TS\d+: .*)",
        early=r"(?:.* )?error TS(?:1\d{3}|[56]0\d\d|18003):(?= .*(?:expected|ption|not found|No inputs|Cannot))",
    ),
    Format(
        "ruff",
        "lint",
        closing=r"All checks passed!|Found \d+ errors?(?: \(\d+ fixed, \d+ remaining\))?\.$",
        count=_ruff,
        failing=r"(\S+):\d+:\d+: ([A-Z]+\d+) (?:\[\*\] )?(.*)|([A-Z]+\d+) (?:\[\*\] )?(.*)\n +--> (.+?):\d+:\d+$",
    ),
    Format(
        "eslint",
        "lint",
        closing=r"✖ \d+ problems? \(.*(?:\n+ESLint found too many warnings)?",
        count=lambda text: (None, None) if "too many" in text else _problems(text),
        failing=r"(?P<heading>\S.*)(?=\n +\d+:\d+ +(?:error|warning) )| +\d+:\d+ +error +(.+)",
    ),
    Format(
        "jvm", "build", closing=r"(?:\[INFO\] )?BUILD (?:SUCCESS(?:FUL)?|FAILURE|FAILED)(?: in .*)?$", count=_verdict
    ),
)
