"""Getting the scripts in `injected/` into a runner's process through the environment, and reading what they write.

They append lines of JSON to one file. A run begins with `{"runner": NAME, "began": true}`, has a line with the
fields of a `Case` for each test, and ends with `{"runner": NAME, "finished": BOOL}`. A run that a test
starts leaves only `{"runner": NAME, "inner": true}`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from donegate.runners.roll_call import Case, RollCall, Status


def into_python(folder: str, command: str) -> list[str]:
    """Bash after which each Python patches a runner when it imports one.

    pytest and unittest go together, so that either can tell when the other's test has started it.
    """
    if _replaces("PYTHONPATH", command):
        return []
    return [
        _copy("sitecustomize.py", f"{folder}/sitecustomize.py"),
        _copy("patch_pytest.py", f"{folder}/_pytest.config.patch"),
        _copy("patch_unittest.py", f"{folder}/unittest.runner.patch"),
        f'export PYTHONPATH="{folder}${{PYTHONPATH:+:$PYTHONPATH}}"',
    ]


def into_node(folder: str, command: str, script: str) -> list[str]:
    """Bash after which each Node.js runs the script first."""
    if _replaces("NODE_OPTIONS", command):
        return []
    return [
        _copy("report.cjs", f"{folder}/report.cjs"),
        _copy(script, f"{folder}/{script}"),
        f'export NODE_OPTIONS="${{NODE_OPTIONS:+$NODE_OPTIONS }}--require {folder}/{script}"',
    ]


def read_lines(lines: bytes) -> dict[str, RollCall | None]:
    """The roll call of each runner that began. None for one that only tests have started."""
    cases: dict[str, list[Case]] = defaultdict(list)
    began: Counter[str] = Counter()
    finished: Counter[str] = Counter()
    calls: dict[str, RollCall | None] = {}
    damaged = False
    for entry in _entries(lines):
        if not isinstance(runner := entry.get("runner"), str):
            damaged = True
        elif "inner" in entry:
            calls[runner] = None
        elif "began" in entry:
            began[runner] += 1
        elif "finished" in entry:
            finished[runner] += entry["finished"] is True
        elif (status := Status.__members__.get(str(entry.get("status")))) is not None:
            name, *rest = (str(entry.get(key) or "") for key in ("name", "file", "title", "test", "printed"))
            cases[runner].append(Case(name, status, *rest))
    for runner, runs in began.items():
        whole = finished[runner] == runs and not damaged
        calls[runner] = RollCall(tuple(cases[runner]), finished=whole, runners=(runner,))
    return calls


def _entries(lines: bytes) -> Iterator[dict[str, Any]]:
    """An empty one for a line that can't be read."""
    from donegate.nesting import load_json  # slow to import, and grading a row has no need of it

    for line in filter(None, lines.split(b"\n")):
        entry = None
        with suppress(ValueError):
            entry = load_json(line.decode(errors="replace"))
        yield entry if isinstance(entry, dict) else {}


def _replaces(variable: str, command: str) -> bool:
    """Then some runs would report and others not. The log has them all."""
    return f"{variable}=" in command and not re.search(rf"\$\{{?{variable}\b", command)


def _copy(script: str, target: str) -> str:
    import shlex
    from importlib.resources import files

    text = files(__package__).joinpath("injected", script).read_text("utf-8")
    return f"printf %s {shlex.quote(text)} >{target}"
