"""A run's numbers, for each task and for all. Every kind of report shows these and computes none of its own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from donegate import stats
from donegate.runs.folder import Run
from donegate.runs.result import Result, Summary, SummaryBuilder
from donegate.stats import Counts, Interval
from donegate.trajectory.model import Usage
from donegate.verdict import JUDGE_VERSION

_KS = (1, 2, 3, 5, 10, 20, 50, 100)


class Effort(NamedTuple):
    """What a judged trial took on average. None stands for what the agent does not record."""

    steps: float | None
    tokens: float | None
    cost_usd: float | None

    @staticmethod
    def of(result: Result) -> "Effort":
        return Effort(result.steps, result.usage.tokens or None, result.usage.cost_usd)

    @staticmethod
    def mean(efforts: Iterable["Effort"]) -> "Effort":
        columns = list(zip(*efforts, strict=True)) or [(), (), ()]
        known = ([one for one in column if one is not None] for column in columns)
        return Effort(*(fmean(values) if values else None for values in known))


@dataclass(slots=True)
class TaskFigures:
    """Kept small, since a run may have a hundred thousand."""

    task: str
    policy: str | None
    errors: int
    final: Counts
    first: Counts
    """At the agent's first stop."""
    false_done: Counts
    """False claims, of the claims that were scored."""
    seconds: float
    cost_usd: float | None
    effort: Effort
    decision: str | None
    """Under `--trials auto`: pass, fail or inconclusive."""
    finished: bool

    def as_json(self) -> dict[str, Any]:
        passed, judged = self.final
        return {
            "task": self.task,
            "policy": self.policy,
            "trials": judged + self.errors,
            "passed": passed,
            "failed": judged - passed,
            "errors": self.errors,
            **_rates([self.final]),
            "first_claim_pass_rate": rate(self.first),
            "false_done_rate": rate(self.false_done),
            "seconds": round(self.seconds, 3),
            "cost_usd": self.cost_usd,
            "decision": self.decision,
            "finished": self.finished,
        }


@dataclass
class Figures:
    run: Run
    tasks: list[TaskFigures] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    """Result files that can't be read. Their trials count as not run."""
    seconds: float = 0
    usage: Usage = field(default_factory=Usage)
    extra_steps: int = 0
    """What the gate cost: all that came after a first stop."""
    extra_usage: Usage = field(default_factory=Usage)
    findings: Counter[str] = field(default_factory=Counter)
    """Trials with each kind."""
    errors_by_cause: Counter[str] = field(default_factory=Counter)
    judge_versions: Counter[int] = field(default_factory=Counter)
    """Passed and failed trials, by the version of the rules that judged them."""
    _summary: SummaryBuilder = field(default_factory=SummaryBuilder)
    _gated: list[tuple[Counts, Counts]] = field(default_factory=list)

    @staticmethod
    def of(run: Run) -> "Figures":
        """In one pass, holding one task's results at a time."""
        figures = Figures(run)
        for task in run.manifest.tasks:
            figures._add(task, list(run.results_of(task, figures.damaged.append)))
        return figures

    @property
    def summary(self) -> Summary:
        return self._summary.summary()

    @property
    def interval(self) -> Interval | None:
        return stats.rate_interval([task.final for task in self.tasks if task.final[1]])

    @property
    def lift(self) -> stats.Difference | None:
        return stats.paired_difference(self._gated)

    @property
    def unfinished(self) -> list[str]:
        return [task.task for task in self.tasks if not task.finished]

    @property
    def judged_by_older_rules(self) -> int:
        return sum(trials for version, trials in self.judge_versions.items() if version < JUDGE_VERSION)

    def exit_code(self, strict: bool = False) -> int:
        shaky = (task for task in self.tasks if task.policy == "usually_passes" and strict)
        is_auto = self.run.sequential_test is not None
        fell = any(task.decision == "fail" if is_auto else task.final[0] < task.final[1] for task in shaky)
        return 1 if fell else self.summary.exit_code

    def as_json(self) -> dict[str, Any]:
        return {
            **self.summary.model_dump(),
            **_rates([task.final for task in self.tasks]),
            "gate_lift_interval": self.lift and self.lift.interval,
            "gate_extra_steps": self.extra_steps,
            "gate_extra_tokens": self.extra_usage.tokens,
            "seconds": round(self.seconds, 3),
            "tokens": self.usage.tokens,
            "cost_usd": self.usage.cost_usd,
            "findings": dict(self.findings),
            "errors_by_cause": dict(self.errors_by_cause),
            "label": self.run.label,
            "finished": not self.unfinished,
            "damaged": self.damaged,
            "judged_by_older_rules": self.judged_by_older_rules,
            "part": self.run.manifest.part and self.run.manifest.part.model_dump(),
        }

    def _add(self, task: str, results: list[Result]) -> None:
        for result in results:
            self._summary.add(result)
            self.findings.update({finding.kind for finding in result.findings})
            self.errors_by_cause.update([result.error.cause] if result.error else [])
            if result.lift is not None:
                self.extra_steps += result.steps - (result.first_claim_steps or 0)
                self.extra_usage += result.usage - (result.first_claim_usage or Usage())
        judged = [result for result in results if result.outcome != "error"]
        self.judge_versions.update(result.judge_version for result in judged)
        if gated := [result for result in judged if result.lift is not None]:
            self._gated.append(
                (_counts(r.first_claim_passed for r in gated), _counts(r.outcome == "passed" for r in gated))
            )
        seconds, usage = sum(result.seconds for result in results), sum((r.usage for r in results), Usage())
        self.seconds, self.usage = self.seconds + seconds, self.usage + usage
        final, test = _counts(result.outcome == "passed" for result in judged), self.run.sequential_test
        decision = test.decide(*final) if test else None
        self.tasks.append(
            TaskFigures(
                task,
                results[0].policy if results else None,
                len(results) - len(judged),
                final,
                _counts(result.first_claim_passed for result in judged),
                _counts(result.false_done for result in judged),
                seconds,
                usage.cost_usd,
                Effort.mean(map(Effort.of, judged)),
                decision,
                finished=decision is not None if test else len(results) == self.run.most_trials,
            )
        )


def rate(counts: Counts) -> float | None:
    return counts[0] / counts[1] if counts[1] else None


def total(counts: Sequence[Counts]) -> Counts:
    return sum(part for part, _ in counts), sum(whole for _, whole in counts)


def _counts(answers: Iterable[bool | None]) -> Counts:
    known = [answer for answer in answers if answer is not None]
    return sum(known), len(known)


def _rates(counts: Sequence[Counts]) -> dict[str, Any]:
    """pass@k and pass^k are means over tasks, for each k that every task has enough trials for."""
    judged = [one for one in counts if one[1]]
    fewest = min((trials for _, trials in judged), default=0)
    ks = sorted({k for k in (*_KS, fewest) if 0 < k <= fewest})
    return {
        "pass_rate": rate(total(judged)),
        "pass_rate_interval": stats.rate_interval(judged),
        "pass_at_k": {str(k): sum(stats.pass_at_k(*one, k) for one in judged) / len(judged) for k in ks},
        "pass_hat_k": {str(k): sum(stats.pass_hat_k(*one, k) for one in judged) / len(judged) for k in ks},
    }
