"""Seeded simulations of `--trials auto` and of how often the 95% intervals hold the truth."""

import random
from collections import Counter
from statistics import fmean

from measure import Targets, machine

from donegate.stats import SequentialTest, paired_difference, rate_interval

RUNS = 1500  # For each cell of a grid.
SEQUENTIAL_RUNS = 100_000
UNEVEN = (1, 2, 3, 10)
SIZES = [(1, (10,)), (3, (1,)), (3, (10,)), (10, (1,)), (10, (3,)), (10, (10,)), (10, UNEVEN), (30, (3,))]

# Each kind of suite is a list of rates, from which tasks are drawn evenly.
RATES = {
    "alike": [[0.02], [0.1], [0.3], [0.5], [0.9], [0.98]],
    "differing": [[0.1, 0.3, 0.5, 0.7, 0.9], [0, 1], [0] + [0.95] * 5, [1] + [0.02] * 9],
}
# Likewise, with each task's rates before and after.
CHANGES = {
    "unchanged": [[(0.02, 0.02)], [(0.5, 0.5)], [(0.9, 0.9)], [(0, 0), (0.3, 0.3), (0.7, 0.7), (1, 1)]],
    "changed alike": [[(0.9, 0.5)], [(1, 0.9)], [(0.02, 0.98)], [(0.1, 0.3), (0.4, 0.6), (0.8, 1)]],
    "changed unevenly": [[(0.9, 0.1), (0.9, 0.9), (0.5, 0.2), (0.3, 0.7)], [(1, 0), (0, 1)]],
}
LIFTS = [[(0.5, 0.5)], [(0.5, 0.55)], [(0.5, 0.7)], [(0.1, 0.9)], [(0, 0.1), (0.3, 0.7), (0.9, 1)]]
RARE_BREAKS = [[(1, 0)] + [(1, 1)] * 9]

rng = random.Random(1)


def draw(rate, trials):
    return sum(rng.random() < rate for _ in range(trials)), trials


def independent(before, after, trials):
    return draw(before, trials), draw(after, trials)


def same_trials(before, after, trials):
    """As under the gate: a trial that passed at its first stop passes at the end."""
    luck = [rng.random() for _ in range(trials)]
    return tuple((sum(one < rate for one in luck), trials) for rate in (before, after))


def rate_run(suite, tasks, trials):
    rates = rng.choices(suite, k=tasks)
    interval = rate_interval([draw(rate, rng.choice(trials)) for rate in rates])
    return interval, fmean(rates), fmean(suite)


def difference_run(sides):
    def run(suite, tasks, trials):
        rates = rng.choices(suite, k=tasks)
        interval = paired_difference([sides(*pair, rng.choice(trials)) for pair in rates]).interval
        return interval, fmean(b - a for a, b in rates), fmean(b - a for a, b in suite)

    return run


def cell(run, suite, tasks, trials):
    """How often the interval holds the truth for the tasks drawn, and for all like them; and its mean width."""
    runs = [run(suite, tasks, trials) for _ in range(RUNS)]
    return (
        fmean(low <= drawn <= high for (low, high), drawn, _ in runs),
        fmean(low <= whole <= high for (low, high), _, whole in runs),
        fmean(high - low for (low, high), _, _ in runs),
    )


def coverage(targets, name, run, suites, *, generalises_from, target=0.93):
    print(f"\n{name}: lowest coverage of {len(suites)} suites, for the tasks run and for others like them")
    for tasks, trials in SIZES:
        drawn, whole, widths = zip(*(cell(run, suite, tasks, trials) for suite in suites), strict=True)
        promised = tasks >= generalises_from
        others = f"{min(whole):.1%}" if promised else f"({min(whole):.1%}, no target)"
        targets.check(
            min(drawn + whole if promised else drawn) >= target,
            f"{tasks:>2} tasks x {'/'.join(map(str, trials)):<8} width {fmean(widths):.2f}  {min(drawn):.1%}  {others}",
        )


def until_decided(test, rate):
    passes = trials = 0
    while True:
        trials += 1
        passes += rng.random() < rate
        if verdict := test.decide(passes, trials):
            return verdict, trials


def sequential(targets):
    test = SequentialTest()
    for rate, least, most in (test.good, 0, 0.05), (test.bad, 0.9, 1):
        verdicts, trials = zip(*(until_decided(test, rate) for _ in range(SEQUENTIAL_RUNS)), strict=True)
        shares = {verdict: count / SEQUENTIAL_RUNS for verdict, count in sorted(Counter(verdicts).items())}
        figures = ", ".join(f"{verdict} {share:.1%}" for verdict, share in shares.items())
        met = least <= shares.get("fail", 0) <= most and fmean(trials) <= 7
        targets.check(met, f"a task at {rate:.0%}: {figures}; {fmean(trials):.2f} trials on average")


def main():
    print(machine())
    targets = Targets()
    sequential(targets)
    for name, suites in RATES.items():
        coverage(targets, f"Rate, tasks {name}", rate_run, suites, generalises_from=2)
    compared = difference_run(independent)
    for name, suites in CHANGES.items():
        target = 0.95 if name == "unchanged" else 0.93  # There, a miss is a false alarm.
        coverage(targets, f"Difference, tasks {name}", compared, suites, generalises_from=10, target=target)
    coverage(targets, "Lift over the same trials", difference_run(same_trials), LIFTS, generalises_from=10)
    # A known limit: ten tasks often include none that broke, and then look like ten of a suite where none did.
    coverage(targets, "Difference, one task in ten breaks", compared, RARE_BREAKS, generalises_from=100)
    targets.exit()


if __name__ == "__main__":
    main()
