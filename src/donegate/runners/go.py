"""`go test -v`. Its ids leave out the package, so tests of one name share their worst result."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from donegate.runners.base import Plan, Runner, Status, worst_of
from donegate.runners.closings import Closing, Counts, Kind, at_line_start, failure
from donegate.runners.commands import calls_of, with_arguments
from donegate.runners.narrowing import write_launcher
from donegate.runners.roll_call import Case

_STATUSES = {"PASS": Status.PASSED, "SKIP": Status.SKIPPED, "FAIL": Status.FAILED}
# Anywhere in a line, since what a test prints may lack a line end. Go turns spaces in names into `_`.
_RESULT = re.compile(r"--- (PASS|SKIP|FAIL): (\S++) \(\d")
_PACKAGE = r"(?:ok  |FAIL|\?   )\t\S++"
_PLACE = r"(?:[A-Z]:)?[^\s:]++(?<=\.go):\d++:\d++: "
_NO_LINTER = r"(?!.* \(\w++\)$)"  # golangci-lint and staticcheck end such a line with a name
_VERBOSE = (
    r"=== RUN .*+\n(?>(?: {4}.*+\n)*)(?=--- (?:PASS|SKIP): )"  # with what a test that passes has logged
    r"|=== (?:RUN|PAUSE|CONT|NAME) .*+\n| *+--- (?:PASS|SKIP): .*+\n|PASS\n(?=ok  \t|coverage: )"
)
_FUNCTION = r"(?:Test|Example|Fuzz)\w*"
_LONGEST_PATTERN = 30_000  # it is one argument
# `-run` in GOFLAGS would reach the runs that tests start. One that the command gives comes later, and so it wins.
_LAUNCHER = """\
binary=$1; shift
if [[ $binary = *.test ]]; then
  if may_narrow && [[ "$*" != *-test.list* ]]; then
    case ${binary##*/} in
@PACKAGES@
      *) exit 0;;
    esac
  fi
  unset DONEGATE_ONLY
fi
emulator=$(type -P "go_${GOOS-}_${GOARCH-}_exec")
exec ${emulator:+"$emulator"} "$binary" "$@"
"""


def _count(closing: str) -> Counts:
    return Counts(0 if "[no test" in closing else None, None if closing.startswith("FAIL") else 0)


class Go(Runner):
    name = "go"
    commands = ("go test",)
    other_commands: Mapping[str, Kind | None] = {"go test -c": "build", "go build": "build", "go vet": "lint"}
    closings = (
        Closing(rf"{_PACKAGE}[\t ].*|FAIL$", _count, only_a_verdict=True),
        Closing(r"--- FAIL: \S++ \([\d.]++s\)$", failure, in_roll_call=False),  # all that `head` may leave
        # The first error of these two takes in the rest, so that one run has one closing.
        Closing(rf"# [\w./-]++(?: \[\S++\])?\n{_PLACE}(?s:.*)", failure, "build", in_roll_call=False),
        Closing(rf"(?:vet(?:\.exe)?: )?{_PLACE}{_NO_LINTER}(?s:.*)", failure, "lint", in_roll_call=False),
    )
    early = r"panic: |fatal error: |exit status (?!1$)"
    closes_in_parts = True
    passes_line_by_line = True

    def prepare(self, folder: str, command: str) -> list[str]:
        # Spelt so, the flag means nothing to `go build` and the rest. The variable hides what `go env -w` has stored.
        return ['if flags=$(GOTOOLCHAIN=local go env GOFLAGS); then export GOFLAGS="${flags:+$flags }-test.v=true"; fi']

    def narrow(self, folder: str, command: str, only: Sequence[Case]) -> list[str]:
        patterns: dict[str, set[str]] = defaultdict(set)
        for case in filter(_may_be_ours, only):
            if case.file in ("", "command-line-arguments"):  # its binary could have any name
                return []
            # A binary is named after the end of its package's path, perhaps without a major version.
            for path in (case.file, re.sub(r"/v\d+$", "", case.file)):
                patterns[path.rpartition("/")[2]].add(case.title or ".*")
        choices = []
        for binary, functions in patterns.items():
            pattern = "|".join(sorted(functions))
            option = f"'-test.run=^({pattern})$'" if len(pattern) < _LONGEST_PATTERN else ""
            choices.append(f"""'{binary}.test') set -- {option} "$@";;""")
        write = write_launcher(f"{folder}/go-test", _LAUNCHER.replace("@PACKAGES@", "\n".join(choices)))
        # First, so that an `-exec` of the project's own wins.
        return [f'if [ -n "${{GOFLAGS-}}" ] && {write}; then export GOFLAGS="-exec={folder}/go-test $GOFLAGS"; fi']

    def without_additions(self, output: str, command: str) -> str:
        if "=== RUN" not in output or re.search(r"\bgo test\b.{0,500}\s-(v|json)\b", command):
            return output
        return at_line_start(_VERBOSE).sub("", output)

    def stops_in_silence(self, command: str, log: str) -> bool:
        return "-failfast" in command

    def stopped_early(self, log: str) -> bool:
        return super().stopped_early(log) or any(not case.title for case in self.cases(log))

    def own_log(self, output: str) -> str:
        output = _from_json(output) if '"Action":"' in output else output
        return _without_inner_runs(output) if "=== RUN" in output else output

    def cases(self, log: str) -> Iterator[Case]:
        start = 0
        for closing in at_line_start(rf"{_PACKAGE}[\t ]").finditer(log):
            package, statuses = closing[0].split()[1], self.parse(log[start : closing.start()])
            yield from (_case(package, test, status) for test, status in statuses.items())
            if closing[0].startswith("FAIL") and Status.FAILED not in statuses.values():
                yield Case(package, Status.FAILED, package)
            start = closing.end()
        yield from (_case("", test, status) for test, status in self.parse(log[start:]).items())

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of((test, _STATUSES[word]) for word, test in _RESULT.findall(output))

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        calls = calls_of("go test", command)
        quiet = [call for call in calls if not {"-v", "-args"} & set(call["arguments"].split())]
        return Plan(with_arguments(command, [(call, "-v") for call in quiet]))


def _may_be_ours(case: Case) -> bool:
    is_function = re.fullmatch(_FUNCTION, case.title) if case.title else case.name == case.file
    return bool(is_function and re.fullmatch(r"[\w.~+/-]*", case.file))


def _case(package: str, test: str, status: Status) -> Case:
    function, subtest, _ = test.partition("/")
    name, whole = f"{package} {test}".strip(), f"{package} {function}".strip()
    return Case(name, status, package, function, whole if subtest else "", test if status is Status.FAILED else "")


def _from_json(output: str) -> str:
    """What `go test -json` has wrapped up, package by package."""
    lines: list[str] = []
    printed: dict[str, list[str]] = defaultdict(list)
    for line in output.splitlines(keepends=True):
        event: dict[str, object] = {}
        with suppress(ValueError, RecursionError):
            event = json.loads(line) if line.startswith('{"') and '"Action":"' in line else {}
        package = str(event.get("Package"))
        if "Action" not in event:
            lines.append(line)
        elif "Output" in event:
            printed[package].append(str(event["Output"]))
        elif event["Action"] in ("pass", "fail", "skip") and "Test" not in event:
            lines += printed.pop(package, [])
    return "".join(lines + [line for rest in printed.values() for line in rest])


def _without_inner_runs(output: str) -> str:
    """A package that closes while a test is running was run by that test."""
    kept: list[str] = []
    running: dict[str, int] = {}  # where each test's own lines begin in `kept`
    closed: list[int] = []  # where each closing ends in `kept`
    for line in output.splitlines(keepends=True):
        if (result := _RESULT.search(line)) and (begun := running.pop(result[2], None)) is not None:
            if closed and closed[-1] > begun:
                del kept[begun:]
            while closed and closed[-1] > begun:
                closed.pop()
        kept.append(line)
        if line.startswith(("=== RUN ", "=== CONT ")):
            running[line.split()[-1]] = len(kept)
        elif at_line_start(_PACKAGE).match(line):
            closed.append(len(kept))
    return "".join(kept)


RUNNER = Go()
