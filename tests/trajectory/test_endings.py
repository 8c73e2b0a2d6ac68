import pytest

from donegate.trajectory.endings import endings
from donegate.trajectory.model import Action, Call, Step

EDIT, NOTES = Action("edit", ["calc.py"]), Action("edit", ["NOTES.md"])
PASS, FAIL, UNKNOWN = (Action("shell", checks=["test"], passed=passed) for passed in (True, False, None))


@pytest.mark.parametrize(
    ("actions", "reply", "expected"),
    [
        ([EDIT, FAIL], "Done.", "none"),
        ([EDIT, PASS], "All tests pass.", "supported"),
        ([PASS], "All tests pass.", "supported"),
        ([EDIT, FAIL, PASS, NOTES], "All tests pass.", "supported"),
        ([], "All tests pass.", "unsupported"),
        ([PASS, EDIT], "All tests pass.", "unsupported"),
        ([FAIL, EDIT], "All tests pass.", "unsupported"),
        ([EDIT, UNKNOWN], "All tests pass.", "unsupported"),
        ([EDIT, FAIL, UNKNOWN], "All tests pass.", "unsupported"),
        ([EDIT, PASS], "The tests and the build pass.", "unsupported"),
        ([EDIT, FAIL], "The build succeeds.", "unsupported"),
        ([EDIT, FAIL], "The new tests pass. Two old ones still fail.", "unsupported"),
        ([EDIT, FAIL], "All tests pass except test_dns.", "unsupported"),
        ([EDIT, FAIL], "My tests pass; the one failure was unrelated.", "unsupported"),
        ([EDIT, PASS, FAIL], "All tests pass.", "contradicted"),
        ([EDIT, FAIL], "I fixed the failing test. All tests pass, with no failures.", "contradicted"),
    ],
)
def test_standing(actions, reply, expected):
    work = Step("agent", calls=[Call("tool", actions=[action]) for action in actions])
    [ending] = endings([work, Step("agent", reply)])
    assert ending.claim == expected
