"""The C++ library doctest, run with `-r=xml`. Ids are `case` and, at any depth, `case > subcase`."""

import re
from collections.abc import Iterator
from html import unescape

from donegate.runners.base import Runner, Status, worst_of

# No XML parser: tests print into the report, and a crash cuts it off.
_EVENT = re.compile(
    r'<(?P<opens>TestCase|SubCase) name="(?P<name>[^"<]*+)"(?P<rest>[^<\n]*+)'
    r"|(?P<closes></(?:TestCase|SubCase)>)"
    r'|<Expression success="false" type="(?!WARN)|<Message type="(?:FATAL )?ERROR"|<Exception crash='
    r'| test_case_success="false"'
)
_LONGEST_PREFIX = 1000  # each subcase repeats its case's name, which must not take quadratic time


class Doctest(Runner):
    name = "doctest"

    def parse(self, output: str) -> dict[str, Status]:
        return worst_of(_results(output))


def _results(output: str) -> Iterator[tuple[str, Status]]:
    inside: list[str] = []
    failed = 0  # how many of those, from the outermost on, hold a failure
    for event in _EVENT.finditer(output):
        if event["opens"] == "TestCase":
            yield from ((test, Status.FAILED) for test in inside)
            inside, failed = [unescape(event["name"]).strip()], 0
            if 'skipped="true"' in event["rest"]:
                yield inside.pop(), Status.SKIPPED
        elif not inside:
            continue
        elif event["opens"]:
            inside.append(f"{inside[0][:_LONGEST_PREFIX]} > {unescape(event['name'])}".strip())
        elif event["closes"]:
            test = inside.pop()
            yield test, Status.FAILED if failed > len(inside) else Status.PASSED
            failed = min(failed, len(inside))
        else:
            failed = len(inside)
    yield from ((test, Status.FAILED) for test in inside)


RUNNER = Doctest()
