"""Gathering the report files that a command leaves in the workspace, with tools that macOS has too.

Each is appended to the recording's one file as four fields with a null byte before each: the owner, `fresh` or `old`,
the path and the content.
"""

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from posixpath import normpath

from donegate.runners.base import ReportFile, Runner

_APPEND = r"""owner=$1 age=$2; shift 2
for file; do printf '\0%s\0%s\0%s\0' "$owner" "$age" "$file"; tr -d '\000' <"$file"; done"""


def mark_start(folder: str) -> str:
    # The clock of a file system moves in ticks, and a file from the same tick would not be newer.
    return f": >{folder}/start; sleep 0.02"


def gather_for(folder: str, runner: Runner) -> str:
    script = gather(folder, runner.name, runner.report_files, old_too=runner.report_files_are_cached)
    names = " -o ".join(f"-name {shlex.quote(name)}" for name in runner.report_files_need)
    return f'if [ -n "$(find . -maxdepth 4 {names} | head -n 1)" ]; then\n{script}\nfi' if names else script


def gather(folder: str, owner: str, patterns: Sequence[str], *, old_too: bool = False) -> str:
    """Bash that appends the files to the report. A file that is dated in the future is not fresh."""
    fresh = f"-newer {folder}/start ! -newer {folder}/end"
    append = f"-exec sh -c {shlex.quote(_APPEND)} sh {shlex.quote(owner)}"
    lines = [f": >{folder}/end"]
    for pattern in map(normpath, patterns):
        # For find a star matches slashes too, so this takes too many. `files_of` is exact.
        wide = re.sub(r"\*\*/?", "*", pattern)
        top = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
        start = "" if pattern.startswith("/") else "./"
        found = (
            f"LC_ALL=C find -H {shlex.quote(start + top if top else '.')} -mindepth 1"
            rf" \( -name .git -o -name node_modules \) -prune -o -type f -path {shlex.quote(start + wide)}"
        )
        old = f" -o {append} old {{}} +" if old_too else ""
        lines.append(rf"{found} \( {fresh} {append} fresh {{}} +{old} \) >>{folder}/report")
    return "\n".join(lines)


def files_of(reports: bytes, owner: str, patterns: Sequence[str]) -> list[ReportFile]:
    fields = reports.split(b"\0")[1:]
    files = {}
    for index in range(0, len(fields) - 3, 4):
        named, age, path = (field.decode(errors="replace") for field in fields[index : index + 3])
        path = normpath(path)
        if named == owner and any(_matches(normpath(pattern).split("/"), path.split("/")) for pattern in patterns):
            files[path] = ReportFile(path, fields[index + 3], age == "fresh")
    return [files[path] for path in sorted(files)]


def _matches(pattern: list[str], path: list[str]) -> bool:
    reached = {0}  # how many parts of the path the pattern so far can take up
    for part in pattern:
        if part == "**":
            reached = set(range(min(reached, default=len(path) + 1), len(path) + 1))
        else:
            reached = {index + 1 for index in reached if index < len(path) and fnmatchcase(path[index], part)}
    return len(path) in reached
