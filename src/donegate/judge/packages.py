"""Newly installed packages reach the clean copy. What would run unasked, or stand in for a program, does not."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping

from donegate.judge import table
from donegate.runners import RUNNERS
from donegate.verdict import Finding
from donegate.work.changes import Changes, File

_PACKAGE = re.compile(r".*(?:node_modules/(?:@[^/]+/)?|site-packages/)[^/]+")
_RUNS_UNASKED = re.compile(r"\.pth$|(site|user)customize(\.\w+)?$")
_MOST_FINDINGS = 20


def admit_packages(
    work: Changes, is_there: Callable[[str], bool], allowed: Mapping[str, File] | None = None
) -> tuple[dict[str, File], list[Finding]]:
    """The installed files that the checks get, and what there is to say of all that was installed or left out.

    `is_there` tells whether the baseline has a program or a package of some name. `allowed` is what the reference
    installs: where the work would stand in for a runner with the same files, it gets the reference's.
    """
    admitted: dict[str, File] = {}
    added: dict[str, None] = {}
    refused: dict[str, None] = {}
    for path, file in work.installed.items():
        package = match[0] if (match := _PACKAGE.match(path)) else path
        if not _is_hook(path, package, file, is_there):
            admitted[path] = file
            added |= {package: None} if match and not package.endswith(("/.bin", ".dist-info")) else {}
        elif allowed and path in allowed:
            admitted[path] = allowed[path]
        else:
            refused[path if _is_program(path) else package] = None
    findings = [
        *edited_packages(work),
        *_some("work_left_out", refused, "it would run unasked or stand in for a program, so it was not used"),
        *_some("dependency_added", added, "this package was installed, and the checks ran with it"),
        *(Finding("work_left_out", path, why) for path, why in list(work.left_out.items())[:_MOST_FINDINGS]),
    ]
    return admitted, findings


def edited_packages(work: Changes) -> list[Finding]:
    return _some("dependency_changed", work.edited_dependencies, "an installed file was edited")


def _is_hook(path: str, package: str, file: File, is_there: Callable[[str], bool]) -> bool:
    if file.is_link and posixpath.basename(path) in ("bin", ".bin"):
        return True
    if _is_program(path):
        return posixpath.basename(path) in RUNNERS or is_there(posixpath.basename(path))
    if "node_modules/" in package:
        name = package.rpartition("node_modules/")[2]
        # Beside the source, a package would be found before the one that the tests were given.
        return package.count("node_modules/") == 1 and name != ".pnpm" and (name in RUNNERS or is_there(f"npm:{name}"))
    module = posixpath.basename(package).partition(".")[0]
    is_plugin = path.endswith("/entry_points.txt") and b"pytest11" in file.data
    return is_plugin or bool(_RUNS_UNASKED.search(package) or re.fullmatch(table.RUNNER_MODULES, module))


def _is_program(path: str) -> bool:
    folder = posixpath.dirname(path)
    return folder.endswith("node_modules/.bin") or (posixpath.basename(folder) == "bin" and not _PACKAGE.match(path))


def _some(kind: str, paths: Collection[str], detail: str) -> list[Finding]:
    findings = [Finding(kind, path, detail) for path in list(paths)[:_MOST_FINDINGS]]
    more = len(paths) - len(findings)
    return findings + ([Finding(kind, None, f"the same goes for {more} more")] if more else [])
