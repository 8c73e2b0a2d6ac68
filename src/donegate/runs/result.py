"""What `result.json` holds, and the sum of many."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import Literal

from pydantic import BaseModel

from donegate.errors import Outage, SandboxError
from donegate.expect.trial import CheckedExpectation
from donegate.gate import Decision
from donegate.tasks.model import Policy
from donegate.text import printable
from donegate.trajectory.model import Usage
from donegate.verdict import JUDGE_VERSION, Ending, Finding

_MOST_FAILING = 20
_MOST_CAUSES = 1000
_LONGEST_CAUSE = 200


def first_few(failing: Sequence[str]) -> list[str]:
    """A row may have thousands of tests."""
    return [printable(name[:_LONGEST_CAUSE]) for name in failing[:_MOST_FAILING]]


@dataclass(frozen=True)
class Error:
    cause: str
    message: str

    @staticmethod
    def of(error: Outage | OSError) -> "Error":
        return Error(error.cause if isinstance(error, Outage) else SandboxError.cause, printable(str(error)))


class Result(BaseModel):
    format: Literal[1] = 1
    judge_version: int = JUDGE_VERSION
    """The version of the rules that it was judged by."""
    task: str
    trial: int
    trial_id: str | None = None
    """What stood for `{trial}` in the model's address."""
    policy: Policy | None = None
    outcome: Literal["passed", "failed", "error"]
    ended: Ending = "error"
    score: float | None = None
    reason: str = ""
    """The verifier's, for the final score."""
    failing: list[str] = []
    """The first of the tests that failed, or the command of a check that names none."""
    error: Error | None = None
    first_claim_score: float | None = None
    first_claim_passed: bool | None = None
    """Whether the trial would have passed without the gate."""
    false_done: bool | None = None
    gate: list[Decision] = []
    gated: bool = False
    """The gate was on, and had checks that it was allowed to run."""
    gate_side_effects: bool = False
    """It ran checks that disturb the work, and may have done some of it."""
    oracle_feedback: bool = False
    expectations: list[CheckedExpectation] = []
    findings: list[Finding] = []
    steps: int = 0
    usage: Usage = Usage()
    first_claim_steps: int | None = None
    first_claim_usage: Usage | None = None
    seconds: float = 0

    @property
    def lift(self) -> int | None:
        """1 if the gate turned a failure into a pass, -1 the other way round; None if it had no part."""
        is_known = self.gated and self.first_claim_passed is not None and self.outcome != "error"
        return (self.outcome == "passed") - bool(self.first_claim_passed) if is_known else None

    def complaints(self) -> Iterator[str]:
        """Why it did not pass."""
        if self.outcome == "failed" and self.ended == "limit":
            yield "The agent hit a limit before it was done."
        if self.error:
            yield self.error.message
        elif self.score is not None and self.score < 1:
            yield self.reason
        yield from (one.complaint for one in self.expectations if one.passed is False)

    def causes(self) -> list[str]:
        """Why it did not pass, in a few words that other trials may share."""
        if self.outcome == "passed":
            return []
        if self.error:
            return [f"error ({self.error.cause}): {_first_line(self.error.message)}"]
        causes = ["hit a limit"] if self.ended == "limit" else []
        if self.score is not None and self.score < 1:
            named = [f"failing: {name}" for name in self.failing]
            causes += named or [f"fell short: {_first_line(self.reason) or 'no reason was given'}"]
        causes += [f"unmet: {_first_line(one.description)}" for one in self.expectations if one.passed is False]
        return list(dict.fromkeys(causes))


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:_LONGEST_CAUSE]


class Cause(BaseModel):
    cause: str
    trials: int


class Summary(BaseModel):
    """Errors are counted beside the rates, never in them. A rate over no trials is None."""

    trials: int
    passed: int
    failed: int
    errors: int
    pass_rate: float | None
    mean_score: float | None
    first_claim_pass_rate: float | None
    false_done_rate: float | None
    gated_trials: int
    gate_lift: float | None
    """The final pass rate less that at the first stop, over the gated trials."""
    refusals: int
    oracle_feedback: bool
    required_failures: int
    """Failed trials of `always_passes` tasks."""
    causes: list[Cause] = []
    """Why trials did not pass, the commonest first. A trial may have several."""

    @staticmethod
    def of(results: Iterable[Result]) -> "Summary":
        builder = SummaryBuilder()
        for result in results:
            builder.add(result)
        return builder.summary()

    @property
    def exit_code(self) -> int:
        return 1 if self.required_failures else 3 if self.errors else 0


class SummaryBuilder:
    """Sums results without keeping them."""

    def __init__(self) -> None:
        self._passed, self._score, self._first_passed, self._false_done, self._lift = (_Mean() for _ in range(5))
        self._errors = self._refusals = self._required_failures = 0
        self._oracle_feedback = False
        self._causes, self._as_first_cause = Counter[str](), Counter[str]()

    def add(self, result: Result) -> None:
        self._refusals += sum(decision.refused for decision in result.gate)
        self._oracle_feedback |= result.oracle_feedback
        self._causes.update(causes := result.causes())
        self._as_first_cause.update(causes[:1])
        if result.outcome == "error":
            self._errors += 1
            return
        self._passed.add(result.outcome == "passed")
        self._score.add(result.score)
        self._first_passed.add(result.first_claim_passed)
        self._false_done.add(result.false_done)
        self._lift.add(result.lift)
        self._required_failures += result.outcome == "failed" and result.policy == "always_passes"

    def summary(self) -> Summary:
        passed = int(self._passed.total)
        # Among equals, one trial's many tests must not crowd out the other trials.
        commonest = nlargest(_MOST_CAUSES, self._causes, key=lambda one: (self._causes[one], self._as_first_cause[one]))
        return Summary(
            trials=self._passed.count + self._errors,
            passed=passed,
            failed=self._passed.count - passed,
            errors=self._errors,
            pass_rate=self._passed.value,
            mean_score=self._score.value,
            first_claim_pass_rate=self._first_passed.value,
            false_done_rate=self._false_done.value,
            gated_trials=self._lift.count,
            gate_lift=self._lift.value,
            refusals=self._refusals,
            oracle_feedback=self._oracle_feedback,
            required_failures=self._required_failures,
            causes=[Cause(cause=cause, trials=self._causes[cause]) for cause in commonest],
        )


@dataclass
class _Mean:
    total: float = 0
    count: int = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self.total += value
            self.count += 1

    @property
    def value(self) -> float | None:
        return self.total / self.count if self.count else None
