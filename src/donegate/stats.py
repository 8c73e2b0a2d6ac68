"""Intervals and tests for pass rates, all at 95%. The manual's page on statistics gives their measured coverage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist, fmean
from typing import Literal

from donegate.errors import InputError

Counts = tuple[int, int]  # The passes and trials of one task.
Interval = tuple[float, float]

_TAIL = 0.025
_Z = NormalDist().inv_cdf(1 - _TAIL)


def rate_interval(counts: Sequence[Counts]) -> Interval | None:
    """For the pooled pass rate, with tasks as the sample. A lone task's sample is its trials."""
    tasks = [(passes, trials) for passes, trials in counts if trials]
    if not tasks:
        return None
    mirrored = [(trials - passes, trials) for passes, trials in tasks]
    return _lowest_rate(tasks), 1 - _lowest_rate(mirrored)


def _lowest_rate(tasks: Sequence[Counts]) -> float:
    """Clopper and Pearson's lower bound, widened to tasks that pass only some of their trials."""
    passes, trials = map(sum, zip(*tasks, strict=True))
    if not passes:
        return 0.0
    if len(tasks) == 1:
        return _beta_quantile(_TAIL, passes, trials - passes + 1)
    # However well the tasks agree, the next one may always fail: count it, then fit a beta to the mean.
    unseen = sum(n * n for _, n in tasks) / trials
    mean = passes / (trials + unseen)
    squares = sum((x - mean * n) ** 2 for x, n in tasks) + (mean * unseen) ** 2
    variance = squares / (trials + unseen) / (trials + 2 * unseen)
    size = mean * (1 - mean) / variance - 1
    return _beta_quantile(_TAIL, mean * size, (1 - mean) * size)


def pass_at_k(passes: int, trials: int, k: int) -> float:
    """The chance that at least one of k trials passes."""
    return 1 - pass_hat_k(trials - passes, trials, k)


def pass_hat_k(passes: int, trials: int, k: int) -> float:
    """The chance that all of k trials pass."""
    if not 1 <= k <= trials:
        raise InputError(f"k must be from 1 to the number of trials ({trials}), not {k}")
    return math.prod((passes - i) / (trials - i) for i in range(k)) if k <= passes else 0.0


@dataclass(frozen=True)
class Difference:
    value: float
    interval: Interval

    @property
    def significant(self) -> bool:
        low, high = self.interval
        return low > 0 or high < 0


def paired_difference(pairs: Sequence[tuple[Counts, Counts]]) -> Difference | None:
    """The mean of B's rate less A's, over the tasks that have trials on both sides."""
    pairs = [(a, b) for a, b in pairs if a[1] and b[1]]
    if not pairs:
        return None
    tasks = len(pairs)
    freedom = max(tasks - 1, 1)
    changes = [b[0] / b[1] - a[0] / a[1] for a, b in pairs]
    value = fmean(changes)
    chance = fmean(_chance_variance(a, b) for a, b in pairs) / tasks
    seen = sum((change - value) ** 2 for change in changes) / (tasks * freedom)
    if seen > chance:
        # Only the part that chance does not explain rests on the number of tasks.
        # Changes are lumpier than Student's t assumes, so it is widened by two tasks' worth.
        square = _Z**2 * chance + _t_squared(freedom) * (seen - chance) * (tasks + 2) / tasks
    else:
        # A few tasks can agree by luck. Many agree for a reason, as when both sides come from the same trials.
        square = min(_Z**2 * chance, _t_squared(freedom) * seen + _Z**2 * chance * 5 / (tasks + 4))
    if tasks >= 10:  # Enough to speak for other tasks, so never narrower than the paired t interval.
        square = max(square, _t_squared(freedom) * seen)
    # What did not happen in n trials may still happen in 3.7 of n: the two-sided rule of three.
    unseen = -math.log(_TAIL) * fmean(1 / min(a[1], b[1]) for a, b in pairs) / tasks
    margin = math.sqrt(square + unseen**2)
    return Difference(value, (max(value - margin, -1.0), min(value + margin, 1.0)))


def _chance_variance(a: Counts, b: Counts) -> float:
    """Of one task's difference, if its trials were dealt to the two sides at random."""
    passes, trials = a[0] + b[0], a[1] + b[1]
    return passes * (trials - passes) / ((trials - 1) * a[1] * b[1])


def task_changed(a: Counts, b: Counts, among: int = 1) -> bool:
    """Fisher's exact test, two-sided, with Bonferroni's correction for a task picked `among` others."""
    passes = a[0] + b[0]
    total = _log_comb(a[1] + b[1], passes)
    chances = {
        x: math.exp(_log_comb(a[1], x) + _log_comb(b[1], passes - x) - total)
        for x in range(max(0, passes - b[1]), min(a[1], passes) + 1)
    }
    # The two allowances keep rounding from breaking ties, between tables and with 5% itself.
    return (
        sum(chance for chance in chances.values() if chance <= chances[a[0]] * (1 + 1e-7)) * among < 2 * _TAIL - 1e-10
    )


@dataclass(frozen=True)
class SequentialTest:
    """Wald's test of whether a task passes at the `good` rate or has fallen to the `bad` one."""

    good: float = 0.9
    bad: float = 0.5
    false_alarms: float = 0.05
    misses: float = 0.1
    cap: int = 20

    def __post_init__(self) -> None:
        if not 0 <= self.bad < self.good <= 1:
            raise InputError(f"the rates must be 0 <= bad < good <= 1, not bad {self.bad} and good {self.good}")
        for name, level in ("false alarms", self.false_alarms), ("misses", self.misses):
            if not 0 < level < 0.5:
                raise InputError(f"the share of {name} must be above 0 and below 0.5, not {level}")
        if not self.cap >= 1:
            raise InputError(f"the cap must be at least 1 trial, not {self.cap}")

    def decide(self, passes: int, trials: int) -> Literal["pass", "fail", "inconclusive"] | None:
        """The verdict after these trials, or None to go on."""
        good, bad = (_log_likelihood(rate, passes, trials) for rate in (self.good, self.bad))
        # Ville's inequality makes these limits hold the error levels; Wald's own only come close.
        if good <= bad + math.log(self.false_alarms):
            return "fail"
        if bad <= good + math.log(self.misses):
            return "pass"
        return "inconclusive" if trials >= self.cap else None


def _log_likelihood(rate: float, passes: int, trials: int) -> float:
    outcomes = (passes, rate), (trials - passes, 1 - rate)
    return sum(count * math.log(chance) if chance else -math.inf for count, chance in outcomes if count)


def _log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _t_squared(freedom: int) -> float:
    """The square of Student's two-sided critical value."""
    return freedom * (1 / _beta_quantile(2 * _TAIL, freedom / 2, 0.5) - 1)


@lru_cache(maxsize=4096)  # The tasks of a large run share a few counts.
def _beta_quantile(chance: float, a: float, b: float) -> float:
    low, high = 0.0, 1.0
    while high - low > 1e-12:
        middle = (low + high) / 2
        low, high = (middle, high) if _beta_cdf(middle, a, b) < chance else (low, middle)
    return low


def _beta_cdf(x: float, a: float, b: float) -> float:
    """By its continued fraction, from the end where that converges fast."""
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_tail(1 - x, b, a)
    return _beta_tail(x, a, b)


def _beta_tail(x: float, a: float, b: float) -> float:
    fraction = 1.0
    for m in range(20 + int(2 * math.sqrt(min(a, b))), -1, -1):
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        fraction = 1 + odd / (1 + even / fraction)
    scale = math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b)
    return math.exp(scale + a * math.log(x) + b * math.log1p(-x)) / fraction
