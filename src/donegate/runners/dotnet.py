"""`dotnet build` and `dotnet test`, with the console logger or the terminal logger."""

from collections.abc import Mapping

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, Kind, failure, success, tally

_NOT_COMPILED = r"[^(\n]++\(\d++,\d++\): error (?:CS|FS|BC)\d++: "
_ABORTED = r"Test Run Aborted|The active test run was aborted"
_SUMMARY = (
    r"(?:Passed|Failed|Skipped)! ++- Failed: .*|Test summary: total: \d++, failed: .*"
    r"|Test Run (?:Successful|Failed)\.\nTotal tests: \d++(?:\n ++(?:Passed|Failed|Skipped): \d++)+"
)
_BUILT = r"Build succeeded(?: with \d++ warning\(s\))? in \d| {4}0 Error\(s\)\n\nTime Elapsed "
_NOT_BUILT = r"Build FAILED\.$|Build failed with \d++ error\(s\)| {4}[1-9]\d*+ Error\(s\)$"


class DotnetTest(Runner):
    name = "dotnet:test"
    commands = ("dotnet test",)
    closings = (
        Closing(_SUMMARY, tally("passed succeeded failed", "failed", form=r"(?P<word>\w+): +(?P<n>\d+)")),
        Closing(_ABORTED, failure),
        Closing(f"{_NOT_COMPILED}(?s:.*)", failure, "build"),
    )
    failing = r"  Failed (.+) \[[^[\n]++$"
    closes_in_parts = True
    passes_line_by_line = True
    grades_rows = False


class DotnetBuild(Runner):
    name = "dotnet:build"
    kind = "build"
    other_commands: Mapping[str, Kind | None] = {"dotnet build": "build"}
    closings = (Closing(_BUILT, success), Closing(f"(?:{_NOT_BUILT}|{_NOT_COMPILED})(?s:.*)", failure))


TEST = DotnetTest()
BUILD = DotnetBuild()
