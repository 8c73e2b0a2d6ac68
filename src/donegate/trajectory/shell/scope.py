"""How much of a project a check looks at, as far as its arguments tell."""

import re
from typing import NamedTuple

from donegate.trajectory.shell.checks import runner_of
from donegate.trajectory.shell.words import operands, option

_FILTERS = ("-k", "-m", "-t", "-run", "--grep", "--testNamePattern", "--filter", "--tests", "--deselect", "--ignore")
_TAKES_A_SETTING = re.compile(r"-[cjnopW]|--(tb|cov|color|maxfail|.*(?i:dir|file|xml|temp|out|config|format|report.*))")
_VERBS = {"run", "test", "check", "discover", "build", "lint", "typecheck", "vet", "clippy", "ci", "all"}
_EVERYTHING = {(), ("tests",), ("test",), ("src",)}


def targets_of(words: list[str]) -> list[str]:
    """The files, folders and tests that it names. A shell script is the check itself."""
    named = operands(words[1:], {*_FILTERS, *filter(_TAKES_A_SETTING.fullmatch, words)})
    return [word for word in named if word not in _VERBS and not word.endswith(".sh")]


class Scope(NamedTuple):
    runner: str | None
    targets: frozenset[tuple[str, ...]]
    """Split up, so that `tests/a.py::B` and `tests.a.B` are one, and lie within `tests/a.py`."""
    filters: frozenset[str]

    @staticmethod
    def of(words: list[str]) -> "Scope":
        targets = (tuple(re.findall(r"[^/.:]+", re.sub(r"\.py\b", "", word))) for word in targets_of(words) or ["."])
        filters = (f"{name} {value}" for name in _FILTERS if (value := option(words, name)))
        return Scope(runner_of(words), frozenset(targets), frozenset(filters))

    @property
    def is_everything(self) -> bool:
        return not self.filters and bool(self.targets & _EVERYTHING)

    def covers(self, other: "Scope") -> bool:
        """It is the same check or a wider one. A script, whose runner is not known, may stand for any."""
        if len({self.runner, other.runner} - {None}) > 1 or not self.filters <= other.filters:
            return False
        depths = set(map(len, self.targets))
        within = all(any(theirs[:depth] in self.targets for depth in depths) for theirs in other.targets)
        return within or bool(self.targets & _EVERYTHING)
