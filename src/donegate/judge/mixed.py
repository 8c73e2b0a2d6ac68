"""Files that hold both the project's settings and its test runner's: put back the runner's part alone."""

import configparser
import json
import re
from collections.abc import Callable, Collection
from typing import Any

from donegate.nesting import TooDeep, load_json, load_toml

_CHECKING = r"(tests?|check|lint|typecheck|type-check|verify|unit|spec|e2e|integration)"
_JSON_KEYS = ("jest", "vitest", "mocha", "ava", "tap", "nyc", "c8", "eslintConfig")
_TOML_TOOLS = ("pytest", "mypy", "pyright", "ruff", "tox", "coverage")
_INI_SECTION = r"tool:pytest|pytest|mypy.*|flake8|tox:.*|testenv.*|coverage:.*"
_MAKE_BOUNDARY = r"(?<!\\\n)^(?=[^\s#])"
_MAKE_HEAD = (
    r"(?:export +|override +)?(\.?SHELL\w*|MAKEFLAGS|(\w+_)?(PY)?TESTS?(_\w{1,80})?|PYTHON) *[:?+!]*="
    rf"|(\.IGNORE|{_CHECKING})([ _-][\w -]*)?:"
)
_MOST_GROWTH = 30_000  # of a setup.cfg, in characters: configparser is quadratic in several ways


def put_back_runner_part(name: str, before: str, after: str, named: Collection[str] = ()) -> str:
    """`after`, with the runner's part as it was `before`. `named` holds the words of the checks' commands."""
    merge = {"package.json": _package_json, "pyproject.toml": _pyproject, "setup.cfg": _setup_cfg}
    try:
        return merge.get(name, _makefile)(before, after, named)
    except TooDeep:  # the runner may well read what we can't
        return before


def checking_commands(name: str, text: str, named: Collection[str]) -> list[str]:
    """The commands in a mixed file that a check may lead to."""
    if name == "package.json":
        try:
            scripts = (_json_object(text) or {}).get("scripts", {})
        except TooDeep:
            return []
        return [str(scripts.get(script, "")) for script in _checking_scripts(scripts, named)]
    is_run = name.lower().endswith("makefile") and "make" in named
    return [block for key, block in _blocks(text, _MAKE_BOUNDARY, _MAKE_HEAD) if key] if is_run else []


def _package_json(before: str, after: str, named: Collection[str]) -> str:
    old, new = _json_object(before), _json_object(after or "{}")
    if old is None or new is None:  # making or mending the file was the task, or the checks will trip over it
        return after
    old_scripts, new_scripts = old.get("scripts", {}), new.get("scripts", {})
    hooked = [when + name for name in _checking_scripts(old_scripts, named) for when in ("pre", "", "post")]
    merged = _with_keys(new, old, _JSON_KEYS)
    if (scripts := _with_keys(new_scripts, old_scripts, hooked)) != new_scripts:
        merged["scripts"] = scripts
    return after if merged == new else json.dumps(merged, indent=2) + "\n"


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        found = load_json(text, parse_int=_any_integer)
    except json.JSONDecodeError:
        return None
    return found if isinstance(found, dict) and isinstance(found.get("scripts", {}), dict) else None


def _any_integer(digits: str) -> float:
    """Python refuses very long ones, which Node takes."""
    return int(digits) if len(digits) < 100 else float(digits[:100])


def _checking_scripts(scripts: dict[str, Any], named: Collection[str]) -> list[str]:
    checking = {name for name in scripts if name in named or re.match(_CHECKING, name)}
    pending = list(checking)
    while pending:  # and the scripts that those call, however indirectly
        called = {word for word in re.findall(r"[\w:.-]+", str(scripts[pending.pop()])) if word in scripts} - checking
        checking |= called
        pending += called
    return sorted(checking)


def _with_keys(table: dict[str, Any], source: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    taken = set(keys)
    kept = {key: value for key, value in table.items() if key not in taken}
    return kept | {key: source[key] for key in keys if key in source}


def _pyproject(before: str, after: str, _: Collection[str]) -> str:
    def part(text: str) -> object:
        tools = load_toml(text).get("tool", {})
        return [tools.get(tool) for tool in _TOML_TOOLS]

    return _sections(before, after, rf"tool\.({'|'.join(_TOML_TOOLS)})(\..*)?", part)


def _setup_cfg(before: str, after: str, _: Collection[str]) -> str:
    def part(text: str) -> object:
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser if re.fullmatch(_INI_SECTION, name)}

    return before if len(after) > len(before) + _MOST_GROWTH else _sections(before, after, _INI_SECTION, part)


def _sections(before: str, after: str, title: str, part: Callable[[str], object]) -> str:
    merged = _splice(before, after, r"^(?=\[)", rf"\[+ *({title}) {{0,80}}\]")
    try:
        if part(before) == part(after):
            return after
        return merged if part(merged) == part(before) else before
    except TooDeep:
        raise
    except (ValueError, AttributeError, configparser.Error):
        # A broken file stays broken, unless a more lenient runner could find new orders in it.
        return merged if merged.count("pytest") <= before.count("pytest") else before


def _makefile(before: str, after: str, named: Collection[str]) -> str:
    # The rule for building is the project's own, even when a check asks for it.
    has_checks = "make" in named and any(key for key, _ in _blocks(before, _MAKE_BOUNDARY, _MAKE_HEAD))
    return _splice(before, after, _MAKE_BOUNDARY, _MAKE_HEAD) if has_checks else after


def _splice(before: str, after: str, boundary: str, head: str) -> str:
    """Cut both texts into blocks, and take from `before` those whose start matches `head`."""
    old, new = _blocks(before, boundary, head), _blocks(after, boundary, head)
    if [block.strip() for key, block in old if key] == [block.strip() for key, block in new if key]:
        return after
    originals: dict[str, str] = {}
    for key, block in old:
        if key:
            originals[key] = originals.get(key, "") + block
    kept = [originals.pop(key, "") if key else block for key, block in new]
    return "".join([*kept, *originals.values()])


def _blocks(text: str, boundary: str, head: str) -> list[tuple[str | None, str]]:
    found = re.split(boundary, text if text.endswith("\n") else text + "\n", flags=re.MULTILINE)
    return [(match[0] if (match := re.match(head, block)) else None, block) for block in found]
