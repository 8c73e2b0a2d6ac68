"""Write the bash script that runs a row's tests. Its logic is in the files under `bash/`."""

import math
import os
import re
import sys

from donegate.errors import InputError
from donegate.grading import protected
from donegate.grading.diffs import applicable, changed_paths
from donegate.grading.rows import Metadata, Row, as_mapping
from donegate.grading.runners.base import Canary

_PARTS = ("baseline.sh", "put_back.sh", "canary.sh", "run.sh")
_NO_CANARY = Canary((), "", "", "", required=False)
# The sandbox's Python may be older than this one, and still have the last two.
_STANDARD_MODULES = "|".join(sorted({*sys.stdlib_module_names, "distutils", "imp"}))


def make_eval_script(
    metadata: Metadata, workdir: str | os.PathLike[str], env_name: str = "testbed", timeout: float = 1800
) -> str:
    """A bash script that tests the work in `workdir` and prints a log for `parse_eval_output`.

    It needs only git and the usual POSIX programs. `env_name` is the conda environment to use where there
    is one; after `timeout` seconds the script stops the tests and closes the log.
    """
    row = Row.from_metadata({"FAIL_TO_PASS": (), **as_mapping(metadata)})
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise InputError(f"timeout: it must be a number of seconds above 0, not {timeout!r}")
    if not isinstance(workdir, str | os.PathLike) or not os.fspath(workdir):
        raise InputError(f"workdir: it must be the path of a folder, not {workdir!r}")
    plan = row.goal.runner.plan(row.recipe.command, row.goal.fail_to_pass + row.goal.pass_to_pass)
    canary = plan.canary or _NO_CANARY
    settings: dict[str, str | list[str]] = {
        "workdir": os.fspath(workdir),
        "env_name": env_name or "",
        "time_limit": str(math.ceil(timeout)),
        "base_commit": row.base_commit,
        "test_patch": applicable(row.test_patch),
        "paths_of_the_fix": changed_paths(row.patch),
        "build_runs_the_work": "yes" if "install" in row.recipe.build else "",
        "tests_pattern": protected.TESTS,
        "config_pattern": protected.RUNNER_CONFIG,
        "hooks_pattern": protected.RUNNER_HOOKS,
        "mixed_pattern": protected.MIXED,
        "standard_modules": _STANDARD_MODULES,
        "dependency_names": list(protected.DEPENDENCY_NAMES),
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


def _literal(value: str | list[str]) -> str:
    """A bash word or array in plain ASCII, which no locale, terminal or newline conversion can change."""
    if isinstance(value, list):
        return f"({' '.join(map(_literal, value))})"
    data = value.encode(errors="surrogateescape")
    escaped = re.sub(rb"[^\n -~]|['\\!]", lambda byte: b"\\%03o" % byte[0][0], data)
    return f"$'{escaped.decode()}'"


def _part(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), "bash", name), encoding="ascii") as file:
        return file.read()
