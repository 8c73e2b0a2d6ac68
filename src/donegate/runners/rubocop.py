"""RuboCop, and Standard, which runs it with a formatter of its own."""

import re

from donegate.runners.base import Runner
from donegate.runners.closings import PATH, Closing, Counts, failure


def _count(closing: str) -> Counts:
    offenses = {word: int(number) for number, word in re.findall(r", (\d++) offenses? (\w++)", closing)}
    return Counts(None, max(0, offenses.get("detected", 0) - offenses.get("corrected", 0)))


class RuboCop(Runner):
    name = "rubocop"
    kind = "lint"
    commands = ("rubocop",)
    closings = (Closing(r"[1-9]\d*+ files? inspected, (?:no|\d++) offenses? detected.*", _count),)
    early = rf"{PATH}:\d++:\d++: [EF]: Lint/Syntax"
    failing = rf"({PATH}):\d++:\d++: [RCWEF]: (?!\[Corrected\])(?:\[Correctable\] )?(.*)"


class Standard(Runner):
    name = "standardrb"
    kind = "lint"
    commands = ("standardrb",)
    closings = (Closing(r"standard: Use Ruby Standard Style \(", failure, only_a_verdict=True),)
    early = rf"  {PATH}:\d++:\d++: Lint/Syntax"
    failing = rf"  ({PATH}):\d++:\d++: (\w++/.*)"
    closes_only_to_fail = True


RUNNER = RuboCop()
STANDARD = Standard()
