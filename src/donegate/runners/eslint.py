"""ESLint with its default formatter."""

from collections.abc import Mapping

from donegate.runners.base import SCRIPT_ENDING, Runner
from donegate.runners.closings import Closing, Counts, Kind, tally


def _count(closing: str) -> Counts:
    return Counts(None, None) if "too many" in closing else tally("", "error")(closing)


class ESLint(Runner):
    name = "eslint"
    kind = "lint"
    commands = ("eslint",)
    other_commands: Mapping[str, Kind | None] = {"eslint -v": None}
    config_files = rf"eslint\.config\.{SCRIPT_ENDING}|\.eslintrc(\.[a-z]+)?|\.eslintignore"
    config_keys: Mapping[str, tuple[str, ...]] = {"package.json": ("eslintConfig", "eslintIgnore")}
    closings = (Closing(r"✖ \d+ problems? \(.*(?:\n+ESLint found too many warnings)?", _count),)
    failing = r"(?P<heading>\S.*)(?=\n +\d+:\d+ +(?:error|warning) )| +\d+:\d+ +error +(.+)"


RUNNER = ESLint()
