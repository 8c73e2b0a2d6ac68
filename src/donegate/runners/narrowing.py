"""Telling runners, through the environment, which tests are wanted.

`DONEGATE_ONLY` holds the recording's folder wherever a run may be narrowed. What starts tests takes it away from them,
unless `DONEGATE_RECORDING` already says that they are in a run.
"""

import posixpath
from collections.abc import Sequence

from donegate.runners.roll_call import Case

_MAY_NARROW = (
    'may_narrow() { [ "${DONEGATE_ONLY-} ${DONEGATE_RECORDING-}" = "${0%/*} ${0%/*}" ] &&'
    ' [ -z "${PYTEST_CURRENT_TEST-}${NODE_TEST_CONTEXT-}" ]; }'
)


def for_scripts(folder: str, only: Sequence[Case]) -> list[str]:
    """Bash that tells the scripts in `injected/` the wanted titles in each file, and what is wanted as a whole."""
    titles: dict[str, set[str]] = {}
    whole = set()
    for case in only:
        parent, name = posixpath.split(case.file)
        if case.title:
            titles.setdefault(case.file, set()).add(case.title)
        else:  # these two take their folder's tests down with them
            whole.add(parent if name in ("conftest.py", "__init__.py") else case.file)
    if "" in whole:  # it could be anywhere
        return []
    wanted = {"titles": {file: sorted(each) for file, each in titles.items()}, "whole": sorted(whole)}
    return [write_json(f"{folder}/only.json", wanted)]


def write_json(path: str, value: object) -> str:
    import json
    import shlex

    return f"printf %s {shlex.quote(json.dumps(value))} >{path}"


def write_launcher(path: str, script: str) -> str:
    """Bash that writes a program which is to start a test binary, `"$@"`. It fails if that program can't be run."""
    import shlex

    text = shlex.quote(f"{_MAY_NARROW}\n{script}")
    return f"""printf '#!%s\\n%s' "$BASH" {text} >{path} && chmod 755 {path} && {path} true"""
