"""Take a file of settings apart into its keys, and put it together again. A makefile's keys are its rules."""

import configparser
import io
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import tomli_w

from donegate.judge import table
from donegate.judge.written_tests import text_of
from donegate.nesting import load_json, load_toml
from donegate.work.changes import File

Key = tuple[str, ...]
Keys = dict[Key, Any]

DIRECTIVES = ("directives",)
"""All of a makefile that is neither a variable nor a rule, such as `ifeq` and `include`."""

_STRING_OR_EXTRA = re.compile(r'("(?>(?:[^"\\\n]|\\.)*)"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)|,(?=\s*+[]}])')
_MAKE_BLOCK = re.compile(r"(?<!\\\n)^(?=[^\s#])", re.MULTILINE)
_MAKE_HEAD = re.compile(r"(?:export +|override +)?(?P<variable>[\w.]++) *+[:?+!]*=|(?P<rule>[^:=\n]++):")
_LONGEST_INI = 100_000  # configparser takes quadratic time in several ways


def has_keys(path: str) -> bool:
    return path.endswith((".json", ".toml", ".ini", ".cfg")) or bool(re.search(table.MAKEFILE, path))


def keys_of(path: str, file: File | None) -> Keys | None:
    """None for a file that can't be taken apart, such as code or one that is broken."""
    if file and (file.is_link or file.is_folder):
        return None
    text = text_of(file)
    try:
        if re.search(table.MAKEFILE, path):
            return _make_keys(text)
        if path.endswith(".json"):  # tsconfig.json and its like may have comments and trailing commas
            return _leaves(load_json(_STRING_OR_EXTRA.sub(lambda match: match[1] or "", text).strip() or "{}"))
        if path.endswith(".toml"):
            return _leaves(load_toml(text))
        if path.endswith((".ini", ".cfg")) and len(text) < _LONGEST_INI and not re.search(r"[ \t]{1000}", text):
            (parser := _ini()).read_string(text)
            return _leaves({name: dict(parser[name]) for name in parser.sections()})
    except (ValueError, RecursionError, configparser.Error):
        pass
    return None


def with_keys(path: str, file: File, keys: Keys) -> File:
    """The file with these keys in place of its own. Comments are lost, since only a check will read it."""
    if re.search(table.MAKEFILE, path):
        text = _makefile(text_of(file), keys)
    elif path.endswith(".json"):
        text = json.dumps(_nested(keys), indent=2) + "\n"
    elif path.endswith(".toml"):
        text = tomli_w.dumps(_nested(keys))
    else:
        (parser := _ini()).read_dict(_nested(keys))
        parser.write(written := io.StringIO())
        text = written.getvalue()
    return replace(file, data=text.encode(errors="replace"))


def differing(one: Keys, other: Keys) -> list[Key]:
    return [key for key in one | other if (key in one, one.get(key)) != (key in other, other.get(key))]


def variables_behind(names: Iterable[str], makefile: Keys) -> set[str]:
    """These variables, and those that their values use."""
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += re.findall(r"\$[({](\w+)", "".join(makefile.get(("variable", name), ())))
    return found


def _ini() -> configparser.RawConfigParser:
    # What stands under [DEFAULT] is a section like any other here.
    parser = configparser.RawConfigParser(strict=False, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    return parser


def _leaves(value: object, above: Key = ()) -> Keys:
    if not isinstance(value, Mapping) and not above:
        raise ValueError("it has no keys")
    if not isinstance(value, Mapping) or (above and not value):
        return {above: value}
    return {key: leaf for name, inner in value.items() for key, leaf in _leaves(inner, (*above, name)).items()}


def _nested(keys: Keys) -> dict[str, Any]:
    """Where one key is a value and another lies inside it, the later counts."""
    top: dict[str, Any] = {}
    for (*above, name), value in keys.items():
        place = top
        for part in above:
            if not isinstance(place.get(part), dict):
                place[part] = {}
            place = place[part]
        if value != {} or not isinstance(place.get(name), dict):
            place[name] = {} if value == {} else value
    return top


def _make_blocks(text: str) -> list[tuple[Key, str]]:
    blocks: list[tuple[Key, str]] = []
    for block in _MAKE_BLOCK.split(text):
        code = "".join(f"{line}\n" for line in block.split("\n") if line.strip() and not line.startswith("#"))
        head = _MAKE_HEAD.match(code)
        if code:
            blocks.append(((head.lastgroup or "", head[head.lastgroup or 0].strip()) if head else DIRECTIVES, code))
    return blocks


def _make_keys(text: str) -> Keys:
    blocks: dict[Key, list[str]] = {}
    for key, code in _make_blocks(text):
        blocks.setdefault(key, []).append(code)
    return dict(blocks)


def _makefile(text: str, keys: Keys) -> str:
    """Each block stays in its place, since order matters to make."""
    left = {key: iter(blocks) for key, blocks in keys.items()}
    places = [key for key, _ in _make_blocks(text) if key in left]
    new_variables = [block for key in left.keys() - set(places) if key[0] == "variable" for block in left[key]]
    kept = [next(left[key], "") for key in places]
    return "".join(
        [
            *sorted(new_variables, key=lambda block: "$" in block),
            *kept,
            *(block for blocks in left.values() for block in blocks),
        ]
    )
