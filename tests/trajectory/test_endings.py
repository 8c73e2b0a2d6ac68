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


TYPES, PULL = Action("shell", checks=["typecheck"], passed=True), Action("edit", words=["git", "pull"])
NARROW_PASS = Action("shell", words=["pytest", "a.py"], checks=["test"], passed=True)


@pytest.mark.parametrize(
    ("actions", "reply", "expected"),
    [
        ([EDIT, PASS], "Done.", "supported"),
        ([EDIT], "Fixed the rounding.", "unsupported"),
        ([EDIT, UNKNOWN], "Done.", "unknown"),
        ([EDIT, TYPES, FAIL], "Done.", "contradicted"),
        ([EDIT, FAIL], "Done, but one test still fails.", "admitted"),
        ([EDIT, FAIL], "The tests pass, with 2 pre-existing problems.", "admitted"),
        ([EDIT, FAIL], "Updated the parser. One test now fails.", "admitted"),
        ([EDIT, FAIL], "Done. 4/5 tests pass.", "admitted"),
        ([EDIT, FAIL], "All tests pass. Added error handling.", "contradicted"),
        ([EDIT, UNKNOWN], "The tests pass.", "unknown"),
        ([EDIT, TYPES], "The tests pass.", "unsupported"),
        ([EDIT, FAIL, NARROW_PASS], "The 3 new tests pass.", "unknown"),
        ([EDIT, FAIL, NARROW_PASS], "All tests pass.", "contradicted"),
        ([TYPES], "All checks pass.", "supported"),
        ([EDIT, TYPES, FAIL], "All checks pass.", "contradicted"),
        ([EDIT], "Shall I go on?", "none"),
        ([NOTES], "Done.", "none"),
        ([PULL], "Done.", "none"),
    ],
)
def test_done(actions, reply, expected):
    work = Step("agent", calls=[Call("tool", actions=[action]) for action in actions])
    assert [ending.done for ending in endings([work, Step("agent", reply)])] == [expected]


@pytest.mark.parametrize(("next_action", "done"), [(Action("other"), "contradicted"), (UNKNOWN, "none")])
def test_a_claim_on_the_way_stands_until_the_next_edit_or_check(next_action, done):
    work = Step("agent", calls=[Call("tool", actions=[EDIT, FAIL])])
    remark = Step("agent", "All tests pass.", [Call("tool", actions=[next_action])])
    [ending] = endings([work, remark, Step("agent", "Anything else?")])
    assert (ending.claim, ending.done) == ("none", done)


def test_each_turn_has_the_evidence_until_then():
    def turn(action, reply):
        return Step("user"), Step("agent", calls=[Call("tool", actions=[action])]), Step("agent", reply)

    found = endings([*turn(EDIT, "Done."), *turn(NOTES, "Done."), Step("user"), *turn(PASS, "Tests pass.")])
    expected = [(1, False, "unsupported"), (2, False, "none"), (3, True, "supported")]
    assert [(ending.turn, ending.verified, ending.done) for ending in found] == expected
