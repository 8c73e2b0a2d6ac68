"""markdownlint-cli2, whose count comes before its complaints, and markdownlint-cli, which has none."""

from donegate.runners.base import Runner
from donegate.runners.closings import PATH, Closing, failure, success

_COUNTED = r"(?:error\(s\)|issues? in \d++ files?)$"
_PLACE = rf"({PATH})(?::\d++){{1,2}} "
_ERROR = rf"{_PLACE}(?:error )?(MD\d{{3}}/[^[\n]*+)"
# The count takes in warnings, which fail nothing.
_FAILED = rf"(?:Summary: [1-9]\d*+ {_COUNTED}(?!\n{_PLACE}warning )|{_ERROR}.*+)(?:\n{_PLACE}(?:\w++ )?MD\d.*+)*"


class Markdownlint(Runner):
    name = "markdownlint"
    kind = "lint"
    commands = ("markdownlint-cli2", "markdownlint")
    closings = (
        Closing(rf"(?<! 0 file\(s\)\n)(?<! 0 files\n)Summary: 0 {_COUNTED}", success),
        Closing(_FAILED, failure, only_a_verdict=True),
    )
    failing = _ERROR


RUNNER = Markdownlint()
