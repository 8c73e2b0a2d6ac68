import pytest

from donegate.judge.roll_calls import absent
from donegate.runners.roll_call import Case, RollCall, Status

STATUSES = {"+": Status.PASSED, "-": Status.FAILED, "s": Status.SKIPPED, "x": Status.XFAIL}


def roll_call(text):
    """Each word is a status and then `FILE:TITLE[PARAMETERS]`."""

    def case(word):
        test = word[1:].partition("[")[0]
        return Case(word[1:], STATUSES[word[0]], *test.split(":"), test if "[" in word else "")

    return RollCall(tuple(map(case, text.split())))


@pytest.mark.parametrize(
    ("before", "now", "missing"),
    [
        ("-a:t +a:u sa:v", "+a:t +a:u", ""),
        ("-a:t +a:u", "+a:t", "a:u"),
        ("-a:t +a:u", "xa:t +a:u +a:new", "a:t"),
        ("+a:t +a:t", "+a:t", "a:t"),
        ("-a:t", "+b:t", ""),
        ("-a:t", "sa:t +b:t", "a:t"),
        ("-a:t +b:t", "+b:t", "a:t"),
        ("+a:t[1] +a:t[2]", "+a:t[3]", ""),
        ("-a:t[1] +a:t[2]", "+a:t[3] +a:t[2]", ""),
        ("-a:t[1] +a:t[2]", "+a:t[2]", "a:t[1]"),
        ("-a:t[1] +a:t[2]", "+b:t[1] +b:t[2]", ""),
        ("+a:t[1] +a:t[2]", "sa:t[3] +a:t[2]", "a:t[1]"),
        ("+a:t[1] +a:u", "+a:u", "a:t[1]"),
    ],
)
def test_which_tests_are_absent(before, now, missing):
    assert [case.name for case in absent(roll_call(before), roll_call(now))] == missing.split()
