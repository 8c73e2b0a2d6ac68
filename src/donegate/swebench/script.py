"""Write the bash script that runs a row's tests. Its logic is in the files under `bash/`."""

import math
import os
import re
import sys
from typing import TYPE_CHECKING

from donegate.errors import InputError
from donegate.judge import table
from donegate.runners import RUNNERS
from donegate.runners.base import Canary, Plan
from donegate.runners.commands import calls_of
from donegate.swebench.diffs import applicable, changed_paths, resulting_paths
from donegate.swebench.keys import Metadata
from donegate.swebench.rows import Row
from donegate.swebench.shapes import keys_of
from donegate.text import bash_literal
from donegate.work.folders import DEPENDENCY_NAMES

if TYPE_CHECKING:
    from donegate.work.changes import Changes

GRACE = 120
"""Seconds to allow the script beyond its time-out, which is for the tests."""

_PARTS = ("baseline.sh", "check_scripts.sh", "put_back.sh", "canary.sh", "run.sh")
_NO_CANARY = Canary((), "", "", "", required=False)
# The sandbox's Python may be older than this one, and still have the last two.
_STANDARD_MODULES = {*sys.stdlib_module_names, "distutils", "imp"}
_MOST_LISTED = 1000


def make_eval_script(
    metadata: Metadata, workdir: str | os.PathLike[str], env_name: str = "testbed", timeout: float = 1800
) -> str:
    """A bash script that tests the work in `workdir` and prints a log for `parse_eval_output`.

    It needs only git and the usual POSIX programs. `env_name` is the conda environment to use where there
    is one; after `timeout` seconds the script stops the tests and closes the log.
    """
    row = Row.from_metadata({"FAIL_TO_PASS": (), **keys_of(metadata)})
    return eval_script(row, workdir, env_name, timeout)


def eval_script(
    row: Row, workdir: str | os.PathLike[str], env_name: str, timeout: float, work: "Changes | None" = None
) -> str:
    """With `work`, the caller vouches that `workdir` is a throw-away copy of the baseline with only these changes."""
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise InputError(f"timeout: it must be a number of seconds above 0, not {timeout!r}")
    if not isinstance(workdir, str | os.PathLike) or not os.fspath(workdir):
        raise InputError(f"workdir: it must be the path of a folder, not {workdir!r}")
    goal, command = row.goal, row.recipe.command
    if goal.eval_type == "exit_code":
        plan = Plan(f"{goal.runner.speak_up}\n{command}")
    else:
        plan = goal.runner.plan(command, goal.listed)
    canary = plan.canary or _NO_CANARY
    builds = re.search(r"install|setup\.py|make init", row.recipe.build)
    work = work if work and len(work.paths) <= _MOST_LISTED else None
    settings: dict[str, str | list[str]] = {
        "workdir": os.fspath(workdir),
        "env_name": env_name or "",
        "time_limit": str(math.ceil(timeout)),
        "base_commit": row.base_commit,
        "test_patch": applicable(row.test_patch),
        "paths_of_the_fix": changed_paths(row.patch),
        "build_runs_the_work": "yes" if builds else "",
        "paths_of_the_test_patch": resulting_paths(row.test_patch),
        "paths_of_the_work": "\n".join(["", *work.paths, ""]) if work else "",
        "work_is_harmless": "yes" if work and not builds and _is_harmless(work, row) else "",
        **_patterns(row),
        "may_be_source_pattern": table.MAY_BE_SOURCE,
        "surely_tests_pattern": table.SURELY_TESTS,
        "defines_pattern": table.DEFINES,
        "asserts_pattern": table.ASSERTS,
        "driver_pattern": table.STARTS_A_RUNNER,
        "test_command": command,
        "makefiles": list(table.MAKEFILES),
        "make_settings_pattern": table.MAKE_SETTINGS.replace("\\.", "[.]"),  # awk takes a backslash for its own
        "runner_commands": "|".join(command for runner in RUNNERS.all() for command in runner.commands),
        "code_pattern": table.CODE,
        "standard_modules": "|".join(sorted(_STANDARD_MODULES)),
        "dependency_names": list(DEPENDENCY_NAMES),
        "canary_paths": list(canary.paths),
        "canary_beside": canary.beside,
        "canary_stem": canary.stem,
        "canary_source": canary.source,
        "canary_need": "required" if canary.required else "optional",
    }
    return "\n".join(
        [
            "#!/bin/bash",
            "{ set +aeuvx; } 2>/dev/null",
            f"unset {' '.join(settings)}  # or those that the environment has too would be exported",
            *(f"{name}={_literal(value)}" for name, value in settings.items()),
            f"\nbuild() {{\n:\n{row.recipe.build}\n}}",
            f"\nrun_tests() {{\n{plan.command}\n}}\n",
            *map(_part, _PARTS),
        ]
    )


def _patterns(row: Row) -> dict[str, str]:
    """For the paths that are the judge's. Where the command hides its runner, every runner's files count."""
    command, listed = row.recipe.command, row.goal.listed
    called = {
        runner.name
        for runner in RUNNERS.all()
        if any(calls_of(re.escape(c), command) for c in runner.commands if c in command)
    }
    words = set(re.findall(r"[\w./-]+", command))
    configuration = table.configuration_of(called | words if row.goal.runner.name in called else None)
    settings = re.findall(r"\s(?:-c|--config|--config-file|--rcfile)[ =](?:\./)?([\w./-]+\.\w+)", command)
    test_files = {test.partition("::")[0] for test in listed if "::test" in test}
    other_tests = sorted(path for path in test_files if path.endswith(".py") and not re.search(table.TESTS, path))
    shared = "|".join(map(re.escape, sorted(configuration.keys)))
    return {
        "tests_pattern": _or_paths(table.TESTS, other_tests),
        "config_pattern": _or_paths(configuration.pattern, settings),
        "hooks_pattern": f"{configuration.pattern}|{table.PYTHON_HOOKS}",
        "mixed_pattern": f"(^|/)({shared})$|{table.MAKEFILE}",
        "check_script_pattern": table.CHECK_SCRIPT,
    }


def _or_paths(pattern: str, paths: list[str]) -> str:
    plain = [path.replace(".", "[.]") for path in paths if re.fullmatch(r"[\w./-]+", path, re.ASCII)]
    return "|".join([pattern, *(f"(^|/){path}$" for path in plain)])


def _is_harmless(work: "Changes", row: Row) -> bool:
    """Whether put_back.sh is sure to find nothing. A no costs only time."""
    from donegate.work.changes import parents  # `make_eval_script` never gets here, and should load quickly

    tested = {part for path in changed_paths(row.test_patch) for part in (path, *parents(path))}
    of_interest = "|".join(
        [*_patterns(row).values(), r"(setup\.py|entry_points\.txt|\.gitattributes|\.sh|(^|/)[^./]+)$"]
    )
    for path, change in work.paths.items():
        folder, slash, name = path.rpartition("/")
        module = (folder + slash + name.partition(".")[0]).removesuffix("/__init__")
        hidden = () if change.before else (f"{module}/", f"{module}.py")
        if (
            path in tested
            or (name in row.recipe.command and name.endswith(".py"))
            or any(file and file.is_link for file in (change.before, change.after))
            or any(re.search(of_interest, one) for one in (path, *hidden))
            or (hidden and module.removeprefix("bin/") in _STANDARD_MODULES)
        ):
            return False
    return True


def _literal(value: str | list[str]) -> str:
    return f"({' '.join(map(bash_literal, value))})" if isinstance(value, list) else bash_literal(value)


def _part(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), "bash", name), encoding="ascii") as file:
        return file.read()
