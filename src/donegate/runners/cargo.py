"""`cargo test`. Its ids leave out the crate, so tests of one name share their worst result."""

import re
from collections.abc import Iterator, Mapping, Sequence

from donegate.runners.base import Plan, Runner, Status, worst_of
from donegate.runners.closings import Closing, Counts, Kind, at_line_start, failure, success, tally
from donegate.runners.commands import calls_of, with_arguments
from donegate.runners.narrowing import write_launcher
from donegate.runners.roll_call import Case

_NAME = r"\S++(?: - (?:\S++ )?\(line \d++\))?"  # the longer form is a doctest
_TEST = re.compile(rf"test ({_NAME})(?: - (?:should panic|compile fail|compile))? \.\.\.(?: |(?=\n))")
_AFTER_THE_TESTS = re.compile(r"\n\n(?:failures:|successes:|test result:)")
_FAILURES = re.compile(r"\nfailures:((?:\n    [^\n]++)+)")
_STATUS = re.compile(r"(ok|FAILED|ignored)(?:, [^\n]*+)?(?:\n|\Z)")
_STATUSES = {"ok": Status.PASSED, "ignored": Status.SKIPPED, "FAILED": Status.FAILED}
_NOT_COMPILED = "error: could not compile "
_CRASHED = " ++process didn't exit successfully"
# `cargo test` and `cargo run` say this too, before they run anything.
_BUILT = (
    r" {4}Finished (?:(?!`?(?:test|bench)\b)|(?=.*+\n  Executable ))(?:`[\w-]++` profile|[\w-]++) \[[^]\n]++\]"
    r" target\(s\) in .*+(?!\n(?:(?:warning|note): .*+\n){0,4} ++(?:Running|Doc-tests) )"
)
# Filters add up, so ours go only to the usual harness, and only where it has been given none.
_LAUNCHER = """\
harmless='^( -q| --(quiet|no-?capture|show-output|(include-)?ignored|(test-threads|color|format)[= ][a-z0-9]+))*$'
if may_narrow && [[ $1 = */deps/* && "${2+ }${*:2}" =~ $harmless ]] && grep -q RUST_TEST_NOCAPTURE "$1"; then
  set -- "$@" --exact 'no test' @NAMES@
fi
unset DONEGATE_ONLY
exec "$@"
"""
# The variable would replace a runner of the project's own. macOS hides cargo's library path from a script.
_USE_LAUNCHER = """\
if host=$(RUSTUP_AUTO_INSTALL=0 rustc -vV | sed -n 's/^host: //p' | tr a-z.- A-Z__) &&
  [[ $host && $host != *APPLE* ]] && ! printenv "CARGO_TARGET_${host}_RUNNER" && ! (
    find . -maxdepth 5 -path '*/.cargo/config*' -exec cat {} +; cat "${CARGO_HOME:-$HOME/.cargo}"/config*
    up=$(pwd -P); while [ -n "$up" ]; do up=${up%/*}; cat "$up"/.cargo/config*; done; true
  ) | grep runner && @WRITE@
then export "CARGO_TARGET_${host}_RUNNER=@PATH@"; fi"""


def _count(closing: str) -> Counts:
    return tally("passed failed", "failed")(closing) if "test result" in closing else Counts(None, None)


class Cargo(Runner):
    name = "cargo"
    commands = ("cargo test", "cargo t")
    other_commands: Mapping[str, Kind | None] = {
        **dict.fromkeys(("cargo test --no-run", "cargo t --no-run", "cargo build", "cargo b"), "build"),
        **dict.fromkeys(("cargo check", "cargo c"), "typecheck"),
        **dict.fromkeys(("cargo clippy", "cargo fmt --check"), "lint"),
    }
    config_files = r"\.cargo/config(\.toml)?"
    config_keys: Mapping[str, tuple[str, ...]] = {
        "Cargo.toml": (
            *("package.autotests", "test", "lib.test", "lib.doctest", "lib.harness", "profile.test"),
            *("lints", "workspace.lints"),
        )
    }
    closings = (
        Closing(rf"test result: (?:ok|FAILED)\. .*|{_NOT_COMPILED}.*|{_CRASHED}.*", _count),
        Closing(_BUILT, success, "build", in_roll_call=False),
        Closing(f"{_NOT_COMPILED}|error: failed to run custom build command ", failure, "build", in_roll_call=False),
        Closing(r"Diff in \S++(?: at line \d++:|(?<=\d:))$(?s:.*)", failure, "lint", in_roll_call=False),
    )
    start = r"running \d+ tests?$"
    early = f"{_NOT_COMPILED}|{_CRASHED}"
    closes_in_parts = True
    passes_line_by_line = True

    def narrow(self, folder: str, command: str, only: Sequence[Case]) -> list[str]:
        if any(not case.title and re.fullmatch(r"[\w-]+", case.name) for case in only):  # a crate did not compile
            return []
        names = " ".join(sorted({f"'{case.name}'" for case in only if re.fullmatch(r"[^\s'/-]+", case.name)}))
        path = f"{folder}/cargo-test"
        write = write_launcher(path, _LAUNCHER.replace("@NAMES@", names))
        return [_USE_LAUNCHER.replace("@PATH@", path).replace("@WRITE@", write)]

    def started(self, log: str) -> int:
        # Any script might print these words, but hardly with an empty line before them.
        return super().started(log) if "test result: " in log or "\n\nrunning " in f"\n{log}" else 0

    def stopped_early(self, log: str) -> bool:
        # Without --no-fail-fast, which closes with a list of targets, cargo leaves out those after a failed one.
        _, failed, rest = log.rpartition("error: test failed, to rerun")
        return super().stopped_early(log) or bool(failed and not re.search(r"\nerror: \d++ targets? failed", rest))

    def own_log(self, output: str) -> str:
        """A test program that begins and ends within another was started by a test."""
        if "test result: " not in output:
            return output
        kept: list[str] = []
        begun: list[int] = []
        whole: list[tuple[int, int]] = []  # the first and the last line of each program that ended
        for line in output.splitlines(keepends=True):
            if at_line_start(self.start).match(line):
                begun.append(len(kept))
            elif begun and (line.startswith("test result: ") or at_line_start(_CRASHED).match(line)):
                first = begun.pop()
                while whole and whole[-1][0] > first:
                    start, end = whole.pop()
                    del kept[start : end + 1]
                whole.append((first, len(kept)))
            kept.append(line)
        return "".join(kept)

    def cases(self, log: str) -> Iterator[Case]:
        file = ""
        for text in at_line_start(rf"(?= *+(?:Running|Doc-tests) |{self.start})").split(log):
            if heading := re.match(r" *+(?:Running|Doc-tests) (tests/\S++(?= \())?", text):
                file = heading[1] or ""  # unit tests may be in any file of their crate
            for test, status in self.parse(text).items():
                name = re.sub(r" \(line \d++\)$", "", test)
                path, is_doctest, _ = name.partition(" -")
                printed = name if status is Status.FAILED else ""
                title = re.split("::| - ", name)[-1]
                yield Case(name, status, path if is_doctest else file, title, printed=printed)
        for crate in dict.fromkeys(at_line_start(rf"{_NOT_COMPILED}`(.+?)`").findall(log)):
            yield Case(crate, Status.FAILED, crate)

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
