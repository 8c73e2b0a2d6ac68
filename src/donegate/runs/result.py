"""What `result.json` holds, and the sum of many."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from donegate.expect.trial import Checked
from donegate.gate import Decision
from donegate.tasks.model import Policy
from donegate.trajectory.model import Usage
from donegate.verdict import Ending, Finding


@dataclass(frozen=True)
class Error:
    cause: str
    message: str


class Result(BaseModel):
    format: Literal[1] = 1
    task: str
    trial: int
    policy: Policy | None = None
    outcome: Literal["passed", "failed", "error"] = "error"
    ended: Ending = "error"
    score: float | None = None
    reason: str = ""
    """The verifier's, for the final score."""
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
    expectations: list[Checked] = []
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
        if self.error:
            yield self.error.message
        elif self.score is not None and self.score < 1:
            yield self.reason
        for expectation in self.expectations:
            if expectation.passed is False:
                yield f"expected {expectation.description}\n{expectation.reason}"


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

    @staticmethod
    def of(results: Iterable[Result]) -> "Summary":
        passed, score, first_passed, false_done, lift = (_Mean() for _ in range(5))
        errors = refusals = required_failures = 0
        oracle_feedback = False
        for result in results:
            refusals += sum(decision.refused for decision in result.gate)
            oracle_feedback |= result.oracle_feedback
            if result.outcome == "error":
                errors += 1
                continue
            passed.add(result.outcome == "passed")
            score.add(result.score)
            first_passed.add(result.first_claim_passed)
            false_done.add(result.false_done)
            lift.add(result.lift)
            required_failures += result.outcome == "failed" and result.policy == "always_passes"
        return Summary(
            trials=passed.count + errors,
            passed=int(passed.total),
            failed=passed.count - int(passed.total),
            errors=errors,
            pass_rate=passed.value,
            mean_score=score.value,
            first_claim_pass_rate=first_passed.value,
            false_done_rate=false_done.value,
            gated_trials=lift.count,
            gate_lift=lift.value,
            refusals=refusals,
            oracle_feedback=oracle_feedback,
            required_failures=required_failures,
        )

    @property
    def exit_code(self) -> int:
        return 1 if self.required_failures else 3 if self.errors else 0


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
