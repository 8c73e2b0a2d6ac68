"""JSON and TOML from outside, refused where they nest so deeply that they would cost hours or overflow the stack."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

DEEPEST = 100

_KEY_PART = r"""(?:[\w-]++|"(?>(?:[^"\\\n]|\\.)*)"|'[^'\n]*+')"""
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{DEEPEST}}}", re.MULTILINE)


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it is nested more than {DEEPEST} levels deep, which is the limit")


def load_json(text: str, parse_int: Callable[[str], object] = int) -> Any:
    return _shallow(json.JSONDecoder(parse_int=parse_int).decode, text)


def load_toml(text: str) -> Any:
    if _LONG_KEY.search(text):  # tomllib takes quadratic time and memory for a dotted key
        raise TooDeep
    return _shallow(tomllib.loads, text)


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(DEEPEST + 1):
        if not (nests := [item for item in level if isinstance(item, (dict, list))]):
            return
        level = [item for nest in nests for item in (nest.values() if isinstance(nest, dict) else nest)]
    raise TooDeep


def _shallow(parse: Callable[[str], object], text: str) -> object:
    try:
        value = parse(text)
    except RecursionError:
        raise TooDeep from None
    check_depth(value)
    return value
