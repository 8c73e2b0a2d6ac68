import itertools
import math
import random
from collections import Counter

import pytest
from scipy import stats as scipy

from donegate.errors import InputError
from donegate.stats import SequentialTest, paired_difference, pass_at_k, pass_hat_k, rate_interval, task_changed


def suites(seed):
    rng = random.Random(seed)
    for _ in range(200):
        sizes = rng.choices([1, 1, 2, 5, 10, 1000], k=rng.choice([1, 2, 3, 10, 40]))
        yield [[(rng.choice([0, n, rng.randint(0, n)]), n) for n in sizes] for _ in "ab"]


@pytest.mark.parametrize(("passes", "trials"), [(0, 2), (1, 2), (3, 10), (10, 10), (1, 100_000), (61_000, 100_000)])
def test_one_task_or_one_trial_each_gives_clopper_and_pearson(passes, trials):
    expected = pytest.approx(tuple(scipy.binomtest(passes, trials).proportion_ci()), abs=1e-8)
    assert rate_interval([(passes, trials)]) == expected
    assert rate_interval([(1, 1)] * passes + [(0, 1)] * (trials - passes)) == expected


def test_repeating_tasks_that_never_vary_adds_no_certainty():
    assert rate_interval([(50, 50)] * 7 + [(0, 50)] * 3) == pytest.approx(rate_interval([(7, 10)]))


def test_the_rate_interval_is_close_to_the_dirichlet_bound_that_it_approximates():
    passes = [10, 9, 9, 8, 7, 7, 5, 4, 2, 0]
    weights = scipy.dirichlet([1] * 11).rvs(50_000, random_state=1)
    low, high = (weights @ [*passes, unseen] / 10 for unseen in (0, 10))
    expected = scipy.scoreatpercentile(low, 2.5), scipy.scoreatpercentile(high, 97.5)
    assert rate_interval([(x, 10) for x in passes]) == pytest.approx(expected, abs=0.015)


def test_a_rate_interval_has_width_and_holds_the_pooled_rate():
    lopsided = [[(100_000, 100_000), (0, 1)], [(1, 1), (0, 100_000)], [(1, 100_000)] * 2, [(1, 2)] * 10_000]
    for counts in itertools.chain(lopsided, *suites(1)):
        low, high = rate_interval(counts)
        assert 0 <= low <= sum(x for x, _ in counts) / sum(n for _, n in counts) <= high <= 1
        assert low < high


def test_tasks_without_trials_are_left_out():
    assert rate_interval([]) is rate_interval([(0, 0)]) is None
    assert rate_interval([(0, 0), (3, 4)]) == rate_interval([(3, 4)])
    assert paired_difference([]) is paired_difference([((0, 0), (1, 1))]) is None
    assert paired_difference([((1, 1), (0, 0)), ((1, 4), (3, 4))]) == paired_difference([((1, 4), (3, 4))])


@pytest.mark.parametrize("trials", [1, 7, 100_000])
def test_pass_at_k_and_pass_hat_k_are_hypergeometric(trials):
    for passes, k in itertools.product({0, 1, trials // 2, trials - 1, trials}, {1, trials // 3 + 1, trials}):
        drawn = scipy.hypergeom(trials, passes, k)
        assert pass_at_k(passes, trials, k) == pytest.approx(1 - drawn.pmf(0), abs=1e-9)
        assert pass_hat_k(passes, trials, k) == pytest.approx(drawn.pmf(k), abs=1e-9)


@pytest.mark.parametrize("estimator", [pass_at_k, pass_hat_k])
@pytest.mark.parametrize("k", [0, 4])
def test_k_must_fit_the_trials(estimator, k):
    with pytest.raises(InputError, match="k must be"):
        estimator(2, 3, k)


@pytest.mark.parametrize(
    ("pairs", "significant"),
    [
        ([((10, 10), (2, 10))], True),
        ([((10, 10), (7, 10))], False),
        ([((1, 1), (0, 1))] * 3, False),
        ([((10, 10), (0, 10))] * 4, True),
        ([((10, 10), (0, 10)), ((10, 10), (2, 10))], True),
        ([((1, 1), (0, 1))] * 10 + [((1, 1), (1, 1))] * 90, True),
        ([((1, 1), (0, 1))] * 10 + [((0, 1), (1, 1))] * 6, False),
        ([((2, 5), (3, 5))] * 10 + [((2, 5), (2, 5))] * 10, True),
        ([((5, 5), (5, 5))] * 1000, False),
    ],
)
def test_what_is_significant(pairs, significant):
    assert paired_difference(pairs).significant is significant


def test_with_very_many_trials_the_difference_is_the_widened_paired_t_interval():
    before, after = [0.9, 0.5, 0.7, 0.2, 0.8, 0.6], [0.6, 0.55, 0.3, 0.25, 0.5, 0.6]
    n = 10**8
    found = paired_difference([((round(a * n), n), (round(b * n), n)) for a, b in zip(before, after, strict=True)])
    low, high = scipy.ttest_rel(after, before).confidence_interval()
    assert found.value == pytest.approx((low + high) / 2)
    assert found.interval[1] - found.interval[0] == pytest.approx((high - low) * math.sqrt(8 / 6), abs=1e-6)


def test_a_difference_has_width_holds_its_value_and_flips_with_its_sides():
    for a, b in suites(2):
        forth, back, same = (paired_difference(list(zip(*sides, strict=True))) for sides in [(a, b), (b, a), (a, a)])
        low, high = forth.interval
        assert -1 <= low <= forth.value <= high <= 1
        assert (back.value, *back.interval) == pytest.approx((-forth.value, -high, -low))
        assert same.interval[0] < same.value == 0 < same.interval[1]


@pytest.mark.parametrize(("tasks", "trials"), [(1, 10), (1, 40), (2, 5), (3, 3), (4, 1), (4, 2), (10, 1), (20, 1)])
@pytest.mark.parametrize("rate", [0.5, 0.9])
def test_exact_false_alarms_of_the_difference(tasks, trials, rate):
    chance = scipy.binom(trials, rate).pmf(range(trials + 1))
    alarms = 0
    for run in itertools.combinations_with_replacement(itertools.product(range(trials + 1), repeat=2), tasks):
        if paired_difference([((a, trials), (b, trials)) for a, b in run]).significant:
            orders = math.factorial(tasks) / math.prod(map(math.factorial, Counter(run).values()))
            alarms += orders * math.prod(chance[a] * chance[b] for a, b in run)
    assert alarms <= 0.05


@pytest.mark.parametrize(("n", "m"), [(1, 1), (3, 3), (4, 4), (10, 10), (1, 19), (5, 12)])
def test_task_changed_is_fishers_test(n, m):
    for a, b in itertools.product(range(n + 1), range(m + 1)):
        expected = round(scipy.fisher_exact([[a, n - a], [b, m - b]]).pvalue, 12) < 0.05
        assert task_changed((a, n), (b, m)) == expected


def test_task_changed_with_very_many_trials_or_none():
    for b in 50_430, 50_450:
        expected = scipy.fisher_exact([[50_000, 50_000], [b, 100_000 - b]]).pvalue < 0.05
        assert task_changed((50_000, 100_000), (b, 100_000)) == expected
    assert not task_changed((0, 0), (5, 5))


def outcomes(test, rate):
    """The exact chance of each verdict, and the mean number of trials."""
    going, verdicts, mean, trials = {0: 1.0}, Counter(), 0, 0
    while going:
        mean += sum(going.values())
        trials += 1
        before, going = going, Counter()
        for passes, chance in before.items():
            for now, step in (passes + 1, rate), (passes, 1 - rate):
                if verdict := test.decide(now, trials):
                    verdicts[verdict] += chance * step
                else:
                    going[now] += chance * step
    return verdicts, mean


def test_the_default_sequential_test_meets_its_targets():
    (good, good_trials), (bad, bad_trials) = (outcomes(SequentialTest(), rate) for rate in (0.9, 0.5))
    assert good["fail"] <= 0.05
    assert bad["fail"] >= 0.9
    assert max(good_trials, bad_trials) <= 7


@pytest.mark.parametrize(("good", "bad"), [(1, 0), (1, 0.8), (0.3, 0), (0.95, 0.7), (0.6, 0.3), (0.99, 0.1)])
@pytest.mark.parametrize(("false_alarms", "misses"), [(0.05, 0.1), (0.01, 0.01), (0.4, 0.02), (0.02, 0.4)])
def test_other_settings_hold_their_error_levels(good, bad, false_alarms, misses):
    test = SequentialTest(good, bad, false_alarms, misses, cap=300)
    assert outcomes(test, good)[0]["fail"] <= false_alarms
    assert outcomes(test, bad)[0]["fail"] >= 1 - misses


def test_the_cap_ends_an_open_test_without_hiding_a_verdict():
    test = SequentialTest(cap=4)
    assert [test.decide(0, 0), test.decide(2, 3)] == [None, None]
    assert [test.decide(passes, 4) for passes in (1, 3, 4)] == ["fail", "inconclusive", "pass"]


@pytest.mark.parametrize(
    "settings",
    [{"good": 0.5}, {"good": 1.1}, {"good": math.nan}, {"bad": -0.1}, {"false_alarms": 0}, {"misses": 0.5}, {"cap": 0}],
)
def test_nonsense_settings_are_refused(settings):
    with pytest.raises(InputError):
        SequentialTest(**settings)
