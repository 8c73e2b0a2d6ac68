"""Metrics score what getters fetched. They judge as the benchmarks' own do, so that scores can be compared.

A file is given as its path on the host, or None if the desktop does not have it.
"""

import io
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import model_validator

from donegate.desktops.scene import Spec

F = TypeVar("F", bound=Callable[..., Any])
Rules = Mapping[str, Any]


@dataclass(frozen=True)
class Metric:
    function: Callable[..., Any]
    rules: type[Spec] | None = None
    """What an expected `rule` must hold. Checked as the task is loaded."""
    module: str | None = None
    """What it imports from the `desktop` extra."""


METRICS: dict[str, Metric] = {}


def metric(name: str) -> Callable[[F], F]:
    """Register `function(result, expected, **options)`, async or not, for the `func` called `name`.

    It gets no `expected` if the task has none, and returns a number from 0 to 1, or a bool. An error gives no score.
    """
    return _register(name)


def _register(name: str, rules: type[Spec] | None = None, module: str | None = None) -> Callable[[F], F]:
    def register(function: F) -> F:
        METRICS[name] = Metric(function, rules, module)
        return function

    return register


class _Expected(Spec):
    expected: Any


class _Object(Spec):
    expected: dict[str, Any]


class _Extension(Spec):
    type: Literal["contain", "not_contain"]
    expected: str


class _Font(Spec):
    font_name: str


class _Lists(Spec):
    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not any(getattr(self, name) for name in type(self).model_fields):
            raise ValueError(f"anything would pass; give {' or '.join(type(self).model_fields)}")
        return self


class _Substrings(_Lists):
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class _Patterns(_Lists):
    expect: tuple[re.Pattern[str], ...] = ()
    unexpect: tuple[re.Pattern[str], ...] = ()


def _text(path: str | None) -> str | None:
    try:
        return None if path is None else Path(path).read_text(encoding="utf-8")
    except UnicodeDecodeError:
        return None


def _json(text: str | None) -> object:
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        return None


@_register("exact_match", _Expected)
def exact_match(result: object, rules: Rules) -> bool:
    return bool(result == rules["expected"])


@_register("check_include_exclude", _Substrings)
def check_include_exclude(result: str | None, rules: Rules) -> bool:
    return (
        result is not None
        and all(text in result for text in rules.get("include", ()))
        and not any(text in result for text in rules.get("exclude", ()))
    )


@_register("is_extension_installed", _Extension)
def is_extension_installed(result: str | None, rules: Rules) -> bool:
    return result is not None and (rules["expected"] in result) == (rules["type"] == "contain")


@_register("check_list", _Patterns)
def check_list(result: str | None, rules: Rules) -> bool:
    if (text := _text(result)) is None:
        return False

    def found(pattern: str) -> bool:
        return any(re.search(pattern, line) for line in io.StringIO(text))

    return all(map(found, rules.get("expect", ()))) and not any(map(found, rules.get("unexpect", ())))


@_register("check_json_settings", _Object)
def check_json_settings(result: str | None, rules: Rules) -> bool:
    settings = _json(_text(result))
    return isinstance(settings, dict) and rules["expected"].items() <= settings.items()


@_register("check_json_keybindings", _Object)
def check_json_keybindings(result: str | None, rules: Rules) -> bool:
    text = _text(result) or ""
    readings = (_json(text), _json(text.partition("\n")[2]))  # VS Code starts the file with a comment.
    return any(isinstance(bindings, list) and rules["expected"] in bindings for bindings in readings)


@_register("compare_text_file")
def compare_text_file(
    result: str | None, expected: str, *, ignore_blanks: bool = False, ignore_case: bool = False
) -> bool:
    def plain(text: str) -> str:
        text = " ".join(text.split()) if ignore_blanks else text
        return text.lower() if ignore_case else text

    wanted = Path(expected).read_text(encoding="utf-8")  # A bad reference raises, since it is not the agent's doing.
    text = _text(result)
    return text is not None and plain(text) == plain(wanted)


@_register("compare_font_names", _Font, module="docx")
def compare_font_names(result: str | None, rules: Rules) -> bool:
    import docx

    if result is None:
        return False
    file = io.BytesIO(Path(result).read_bytes())
    try:
        fonts = {run.font.name for paragraph in docx.Document(file).paragraphs for run in paragraph.runs}
    except Exception:  # A broken document fails in zipfile, lxml or docx, each with errors of its own.
        return False
    return fonts <= {rules["font_name"]}
