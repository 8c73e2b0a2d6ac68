import pytest

from donegate import Gate, InputError, Verdict
from donegate.gate import gives_up

FAILING = Verdict(0.5, "test_adds failed", output="expected 3, got -1")


@pytest.mark.parametrize(
    ("gate", "score", "decision"),
    [
        (Gate(), 1, "accepted"),
        (Gate(), 1 - 1e-12, "refused"),
        (Gate(threshold=0.5), 0.5, "accepted"),
        (Gate(threshold=0.8), 1 - 1 / 5, "accepted"),
        (Gate(threshold=0.2), 1 - 4 / 5, "accepted"),
        (Gate(threshold=0.5), 0.49, "refused"),
        (Gate(max_overrides=0), 0, "exhausted"),
        (Gate(max_overrides=0), 1, "accepted"),
        (Gate(), None, "unverified"),
        (Gate(), float("nan"), "unverified"),
    ],
)
def test_decisions(gate, score, decision):
    assert gate.review(Verdict(score)).decision == decision


def test_only_refusals_count_and_they_run_out():
    gate = Gate(max_overrides=2)
    verdicts = [FAILING, Verdict(None), FAILING, FAILING, Verdict(1)]
    decisions = [gate.review(verdict).decision for verdict in verdicts]
    assert decisions == ["refused", "unverified", "refused", "exhausted", "accepted"]


@pytest.mark.parametrize(
    ("feedback", "names", "output"), [("score", False, False), ("names", True, False), ("output", True, True)]
)
def test_a_refusal_tells_as_much_as_asked(feedback, names, output):
    message = Gate(feedback=feedback).review(FAILING).message
    assert ("test_adds" in message, "got -1" in message) == (names, output)
    assert all(part in message for part in ("50%", "override 1 of 3", "GIVE UP:"))
    assert not gives_up(message)  # an agent that echoes it has not given up


def test_a_near_miss_never_reads_as_full_marks():
    assert "scored 99.9% and needs 100%" in Gate().review(Verdict(0.99999)).message


@pytest.mark.parametrize(
    "make", [lambda: Gate(threshold=1.5), lambda: Gate(-1), lambda: Gate(feedback="all"), lambda: Verdict(2)]
)
def test_nonsense_is_refused(make):
    with pytest.raises(InputError):
        make()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("GIVE UP: no", True), ("Tried.\n**GIVE UP:** no", True), ("I won't GIVE UP: done", False), ("", False)],
)
def test_giving_up(reply, expected):
    assert gives_up(reply) is expected
