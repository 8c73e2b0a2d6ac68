"""A first `donegate.toml`, from what the project has.

No check gets a `when`: nothing in a manifest proves that the tests of `web/` never read `backend/`.
"""

import json
import re
from pathlib import Path

from donegate.errors import InputError
from donegate.hooks import SETTINGS_FILE
from donegate.hooks.starter.compiled import cargo_checks, go_checks, jvm_checks
from donegate.hooks.starter.folder import Folder
from donegate.hooks.starter.javascript import javascript_checks
from donegate.hooks.starter.python import python_checks
from donegate.judge.check import Check
from donegate.judge.table import MAKEFILES

_TEMPLATE = """\
# donegate runs these when a coding agent says that it is done, and sends it back if they fail.
# `donegate check` runs them by hand. After changing them or their time, run `donegate hook install` again.
gate = {checks}
check_timeout = 600  # seconds for each
max_overrides = 3    # how often the agent may be sent back for one prompt
proof = "report"     # also tell you whether a test holds the change in place; or "require", or "off"
# mode = "warn"      # only tell you, and never send the agent back; the default is "block"
"""


def starter(project: Path) -> str:
    if not (checks := checks_of(project)):
        raise InputError(f'found no tests in {project}; write a {SETTINGS_FILE} with a line like: gate = ["make test"]')
    items = [_as_toml(check) for check in checks]
    if len(listed := f"[{', '.join(items)}]") > 110:
        listed = "[\n" + "".join(f"    {item},\n" for item in items) + "]"
    return _TEMPLATE.format(checks=listed)


def checks_of(project: Path) -> list[Check]:
    top = Folder.at(project)
    finders = (python_checks, javascript_checks, cargo_checks, go_checks, jvm_checks)
    if checks := [check for find in finders for check in find(top)]:
        return checks
    # A makefile mostly calls the others.
    targets = re.findall(r"^(test|check) *:(?!=)", top.text(*MAKEFILES), re.M)
    return [top.check(f"make -k {max(targets)}")] if targets else []


def _as_toml(check: Check) -> str:
    run, cwd = (json.dumps(text, ensure_ascii=False) for text in (check.run, check.cwd))
    return run if check.cwd == "." else f"{{ run = {run}, cwd = {cwd} }}"
