"""A first `donegate.toml`, from what the project has."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from donegate.errors import InputError
from donegate.hooks import SETTINGS_FILE

_TEMPLATE = """\
# donegate runs these when a coding agent says that it is done, and sends it back if they fail.
# `donegate check` runs them by hand. After changing them or their time, run `donegate hook install` again.
gate = {checks}
check_timeout = 600  # seconds for each
max_overrides = 3    # how often the agent may be sent back for one prompt
"""


def starter(project: Path) -> str:
    if not (checks := checks_of(project)):
        raise InputError(f'found no tests in {project}; write a {SETTINGS_FILE} with a line like: gate = ["make test"]')
    return _TEMPLATE.format(checks=json.dumps(checks))


def checks_of(project: Path) -> list[str]:
    checks = [*_python(project), *_javascript(project)]
    others = {"Cargo.toml": "cargo test --no-fail-fast", "go.mod": "go test ./..."}
    checks += [run for file, run in others.items() if _has(project, file)]
    if not checks:  # a makefile mostly calls the others
        checks = [f"make {target}" for target in re.findall(r"^(test|check) *:", _read(project / "Makefile"), re.M)[:1]]
    return checks


def _python(project: Path) -> Iterator[str]:
    settings = "".join(_read(project / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    places = ("pytest.ini", "conftest.py", "test_*.py", "*_test.py", "test*/**/test*.py", "test*/**/*_test.py")
    if "pytest" in settings or _has(project, *places, "*/tests/test*.py", "src/*/tests/test*.py"):
        environments = {
            "uv.lock": "uv run pytest",
            "poetry.lock": "poetry run pytest",
            **{f"{name}/bin/python": f"{name}/bin/python -m pytest" for name in (".venv", "venv", "env")},
        }
        plain = "python -m pytest" if shutil.which("python") else "python3 -m pytest"
        yield next((run for file, run in environments.items() if _has(project, file)), plain)


def _javascript(project: Path) -> Iterator[str]:
    scripts = {}
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        scripts = dict(json.loads(_read(project / "package.json")).get("scripts", {}))
    managers = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock*": "bun"}
    manager = next((name for file, name in managers.items() if _has(project, file)), "npm")
    for name in ("test", "typecheck", "type-check"):
        if (script := str(scripts.get(name, ""))) and "no test specified" not in script:
            run = "npm test" if (manager, name) == ("npm", "test") else f"{manager} run {name}"
            yield f"CI=true {run}" if "react-scripts" in script else run  # or it would watch for ever


def _has(project: Path, *patterns: str) -> bool:
    return any(next(project.glob(pattern), None) for pattern in patterns)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
