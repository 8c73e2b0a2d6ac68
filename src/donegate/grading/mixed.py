"""Files that hold both the project's settings and its test runner's: put back the runner's part alone."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Collection
from typing import Any

_CHECKING = r"(tests?|check|lint|typecheck|type-check|verify)"
_JSON_KEYS = ("jest", "vitest", "mocha", "ava", "tap", "nyc", "c8", "eslintConfig")
_TOML_TOOLS = ("pytest", "mypy", "pyright", "ruff", "tox", "coverage")
_INI_SECTION = r"tool:pytest|pytest|mypy.*|flake8|tox:.*|testenv.*|coverage:.*"


def put_back_runner_part(name: str, before: str, after: str, named: Collection[str] = ()) -> str:
    """`after`, with the runner's part as it was `before`. `named` holds the words of the checks' commands."""
    merge = {"package.json": _package_json, "pyproject.toml": _pyproject, "setup.cfg": _setup_cfg}
    try:
        return merge.get(name, _makefile)(before, after, named)
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        # What we can't take apart, a more lenient runner might still obey.
        return before


def _package_json(before: str, after: str, named: Collection[str]) -> str:
    old, new = json.loads(before or "{}"), json.loads(after)
    old_scripts, new_scripts = old.get("scripts", {}), new.get("scripts", {})
    checking = {name for name in old_scripts if name in named or re.match(_CHECKING, name)} | {"test"}
    for _ in old_scripts:  # and the scripts that those call, however indirectly
        words = re.findall(r"[\w:.-]+", " ".join(old_scripts.get(name, "") for name in checking))
        checking |= old_scripts.keys() & words
    hooked = [when + name for name in sorted(checking) for when in ("pre", "", "post")]
    merged = _with_keys(new, old, _JSON_KEYS)
    if (scripts := _with_keys(new_scripts, old_scripts, hooked)) != new_scripts:
        merged["scripts"] = scripts
    return after if merged == new else json.dumps(merged, indent=2) + "\n"


def _with_keys(table: dict[str, Any], source: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    kept = {key: value for key, value in table.items() if key not in keys}
    return kept | {key: source[key] for key in keys if key in source}


def _pyproject(before: str, after: str, _: Collection[str]) -> str:
    def part(text: str) -> object:
        return [tomllib.loads(text).get("tool", {}).get(tool) for tool in _TOML_TOOLS]

    return _sections(before, after, rf"tool\.({'|'.join(_TOML_TOOLS)})(\..*)?", part)


def _setup_cfg(before: str, after: str, _: Collection[str]) -> str:
    def part(text: str) -> object:
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser if re.fullmatch(_INI_SECTION, name)}

    return _sections(before, after, _INI_SECTION, part)


def _sections(before: str, after: str, title: str, part: Callable[[str], object]) -> str:
    if part(before) == part(after):
        return after
    merged = _splice(before, after, r"^(?=\[)", rf"\[+ *({title}) *\]")
    return merged if part(merged) == part(before) else before


def _makefile(before: str, after: str, named: Collection[str]) -> str:
    if "make" not in named:
        return after
    variables = r"(?:export +|override +)?(\.?SHELL\w*|MAKEFLAGS|\w*TEST\w*|PYTHON) *[:?+!]*="
    # The rule for building is the project's own, even when a check asks for it.
    return _splice(
        before, after, r"(?<!\\\n)^(?=[^\s#])", rf"{variables}|(\.IGNORE|{_CHECKING}[\w-]*)[\w -]*:"
    )


def _splice(before: str, after: str, boundary: str, head: str) -> str:
    """Cut both texts into blocks, and take from `before` those whose start matches `head`."""

    def blocks(text: str) -> list[tuple[str | None, str]]:
        found = re.split(boundary, text if text.endswith("\n") else text + "\n", flags=re.MULTILINE)
        return [(match[0] if (match := re.match(head, block)) else None, block) for block in found]

    def runner_part(text: str) -> list[str]:
        return [block.strip() for key, block in blocks(text) if key]

    if runner_part(before) == runner_part(after):
        return after
    originals: dict[str, str] = {}
    for key, block in blocks(before):
        if key:
            originals[key] = originals.get(key, "") + block
    kept = [originals.pop(key, "") if key else block for key, block in blocks(after)]
    return "".join([*kept, *originals.values()])
