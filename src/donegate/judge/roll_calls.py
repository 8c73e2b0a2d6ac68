"""Hold one roll call against an earlier one: which tests that ran then have not passed now?"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from donegate.runners.roll_call import Case, RollCall, Status

RAN = (Status.PASSED, Status.FAILED)
_IDLE = (Status.SKIPPED, Status.XFAIL, Status.XPASS)


def absent(earlier: RollCall, now: RollCall) -> list[Case]:
    """The earlier tests that have vanished, or are skipped. Those that fail now are not among them."""
    ran = [case for case in earlier.cases if case.status in RAN and case.title]
    present = Counter(case.name for case in now.cases if case.status in RAN)
    unmatched = _without(ran, present, lambda case: case.name)
    skipped = {case.name for case in now.cases if case.status not in RAN}
    known = {case.name for case in earlier.cases}
    # A test that moved, or whose suite was renamed, keeps its title.
    successors = Counter(_title(case) for case in now.cases if case.status in RAN and case.name not in known)
    vanished = [case for case in unmatched if case.name not in skipped]
    gone = _without([case for case in vanished if not case.test], successors, _title)
    short = _short_of_cases(earlier, now, successors)
    return [case for case in unmatched if case.name in skipped] + gone + [one for one in vanished if one.test in short]


def _title(case: Case) -> str:
    """That of a doctest begins with its module."""
    return case.title if " " in case.title else case.title.rpartition(".")[2]


def _without(cases: Iterable[Case], counts: Counter[str], key: Callable[[Case], str]) -> list[Case]:
    """Each count uses up one case."""
    left = []
    for case in cases:
        if counts[key(case)] > 0:
            counts[key(case)] -= 1
        else:
            left.append(case)
    return left


def _short_of_cases(earlier: RollCall, now: RollCall, successors: Counter[str]) -> set[str]:
    """Parameters may follow the source. But a test must keep a case, and all of them if one of them failed."""
    ran, runs = _cases_of_each_test(earlier, RAN), _cases_of_each_test(now, RAN)
    skipped, skips = _cases_of_each_test(earlier, _IDLE), _cases_of_each_test(now, _IDLE)
    failed, titles = {case.test for case in earlier.failed}, {case.test: _title(case) for case in earlier.cases}
    return {
        test
        for test, count in ran.items()
        if (runs[test] or successors[titles[test]]) < (count if test in failed else 1) or skips[test] > skipped[test]
    }


def _cases_of_each_test(roll_call: RollCall, statuses: tuple[Status, ...]) -> Counter[str]:
    return Counter(case.test for case in roll_call.cases if case.test and case.status in statuses)


def as_parameters(roll_call: RollCall, is_written: Callable[[Case], bool]) -> RollCall:
    """A title that is written in no test was put together by code, so it may follow the source as a parameter does."""
    return replace(
        roll_call,
        cases=tuple(
            case if case.test or not case.title or is_written(case) else replace(case, test=f"{case.file} (generated)")
            for case in roll_call.cases
        ),
    )


def count(roll_call: RollCall) -> int:
    """How many tests ran. Of a test that failed in several of its parts, each part may be named."""
    return roll_call.passes + len({case.test or case.name for case in roll_call.failed if case.title})


def in_both(first: RollCall, second: RollCall) -> RollCall:
    """What two runs of one tree agree on. A name that holds a time or a random number is in only one."""
    names = {case.name for case in second.cases if case.status in RAN}
    cases = tuple(case for case in first.cases if case.name in names or case.status not in RAN)
    return replace(first, cases=cases, unnamed_passes=min(first.unnamed_passes, second.unnamed_passes))
