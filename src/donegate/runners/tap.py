"""The Test Anything Protocol, as Mocha's `-R tap`, QUnit and `node --test` print it."""

import re
from collections.abc import Iterator

from donegate.runners.base import Runner, Status, worst_of

# A block of YAML quotes values, which may look like results.
_DETAILS = re.compile(r"^( ++)---\n(?:\1.*+\n)*", re.MULTILINE)
# Subtests are indented by four spaces, Mocha's error messages by two.
_RESULT = re.compile(r"^(?>(?: {4})*)(ok|not ok) \d++( .+)", re.MULTILINE)
_DIRECTIVE = re.compile(r" # (skip|todo)\b", re.IGNORECASE)
_STATUSES = {
    ("ok", ""): Status.PASSED,
    ("ok", "skip"): Status.SKIPPED,
    ("ok", "todo"): Status.XPASS,
    ("not ok", "todo"): Status.XFAIL,
}


class Tap(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    for word, rest in _RESULT.findall(_DETAILS.sub("", output)):
        title, directive, *_ = [*_DIRECTIVE.split(rest, maxsplit=1), ""]
        status = _STATUSES.get((word, directive.lower()), Status.FAILED)
        yield title.strip(), status
        yield title.removeprefix(" - ").strip(), status  # the dash is optional, and some lists keep it


RUNNER = Tap()
