"""Pylint. A rating below 10 tells nothing by itself, since the project's `fail-under` may allow it."""

from donegate.runners.base import Runner
from donegate.runners.closings import PATH, Closing, failure, success, without_line_numbers

_RATED = "Your code has been rated at "
# One message in a large project is rounded away.
_CLEAN = rf"(?<!\)\n\n)-{{30,}}+\n{_RATED}10\.00/10(?!.* below )"
_ERROR = rf"{PATH}:\d++:\d++: [EF]\d{{4}}: .*+\n(?:(?!{_RATED}).*+\n)*.*+"  # with the rest of its run


class Pylint(Runner):
    name = "pylint"
    kind = "lint"
    commands = ("pylint",)
    closings = (
        Closing(_CLEAN, success),
        Closing(rf"{_ERROR}|{_RATED}.* below fail-under ", failure, only_a_verdict=True),
    )
    early = rf"{PATH}:\d++:\d++: (?:F\d{{4}}|E0001): "
    failing = rf"({PATH}):\d++:\d++: ([CRWEF]\d{{4}}): (.*)"

    def listed_failures(self, log: str) -> list[str]:
        return [without_line_numbers(name) for name in super().listed_failures(log)]

    def stopped_early(self, log: str) -> bool:
        return super().stopped_early(log) or _RATED not in log


RUNNER = Pylint()
