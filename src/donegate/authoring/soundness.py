"""What `validate` found out about one task."""

from typing import Literal

from pydantic import BaseModel, computed_field

Outcome = Literal["passed", "failed", "error"]


class Problem(BaseModel):
    kind: Literal["vacuous", "noop_fails", "broken", "flaky", "cheatable", "weak"]
    message: str


class TriedMutant(BaseModel):
    path: str
    line: int
    kind: str
    before: str
    after: str
    outcome: Outcome


class Soundness(BaseModel):
    task: str
    problems: list[Problem] = []
    errors: list[str] = []
    """Outages. They say nothing about the task."""
    warnings: list[str] = []
    not_tested: dict[str, str] = {}
    """Why, for each part that was left out."""
    noop: Outcome | None = None
    reference: list[Outcome] = []
    cheats: dict[str, Outcome] = {}
    mutants: list[TriedMutant] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["sound", "unsound", "error"]:
        return "unsound" if self.problems else "error" if self.errors else "sound"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def mutation_score(self) -> float | None:
        judged = [mutant.outcome for mutant in self.mutants if mutant.outcome != "error"]
        return judged.count("failed") / len(judged) if judged else None
