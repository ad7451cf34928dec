import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.analysis.stats import binomial_interval, holm, paired_test, score_interval, sign_test


def test_the_worked_example_of_scikit_learn():
    z = stats.zscore(np.arange(100), ddof=1)
    found = paired_test(0.01 + 0.038297 * z, ratio=1 / 9)
    assert (found.t, found.p / 2) == pytest.approx((0.750, 0.227), abs=5e-4)
    assert (found.low, found.high) == pytest.approx((-0.016445, 0.036445), abs=1e-6)
    assert (found.worse, found.equal, found.better) == pytest.approx((0.068, 0.432, 0.5), abs=5e-4)


def test_five_by_five_matches_baycomp():
    from baycomp import two_on_single

    a, b = np.random.default_rng(1).normal([[0.85], [0.83]], 0.03, (2, 25))
    found = paired_test(a - b, ratio=1 / 4)
    expected = two_on_single(a, b, rope=0.01, runs=5)
    assert (found.better, found.equal, found.worse) == pytest.approx(expected, abs=1e-9)
    assert found.p == pytest.approx(2 * min(two_on_single(a, b, runs=5)))


def test_the_interval_of_a_score_is_the_corrected_t():
    scores = np.random.default_rng(0).normal(0.7, 0.05, 25)
    scale = np.sqrt((1 / 25 + 1 / 4) * scores.var(ddof=1))
    expected = stats.t.interval(0.95, 24, scores.mean(), scale)
    assert score_interval(scores, 1 / 4, 100)[1:] == pytest.approx(expected)


@pytest.mark.parametrize(("repeats", "folds"), [(5, 5), (1, 5), (10, 1), (1, 1)])
def test_equally_good_methods_are_seldom_called_different(repeats, folds):
    """Two nearest-mean classifiers, each on features of its own, with one fifth held out."""
    rng, trials, n = np.random.default_rng(0), 1000, 100
    y = np.arange(n) % 2
    x = rng.normal(size=(trials, 2, n, 10)) + 0.4 * y[:, None]
    differences, leads = [], np.zeros((trials, n))
    for _ in range(repeats):
        side = np.repeat(rng.permutation(n // 2) % 5, 2)
        for fold in range(folds):
            test = side == fold
            a, b = (x[:, :, ~test & (y == c)].mean(axis=2, keepdims=True) for c in (0, 1))
            answers = ((x[:, :, test] - (a + b) / 2) * (b - a)).sum(axis=3) > 0
            right = (answers == y[test]).astype(float)
            leads[:, test] += right[:, 0] - right[:, 1]
            differences.append((right[:, 0] - right[:, 1]).mean(axis=1))
    tests = [
        paired_test(d, 1 / 4) or sign_test(each / repeats, len(d))
        for d, each in zip(np.transpose(differences), leads, strict=True)
    ]
    called = np.mean([test.p < 0.05 for test in tests])
    print(f"{repeats} x {folds}: {called:.1%} called different")
    assert called <= 0.06
    if (repeats, folds) == (5, 5):
        assert np.mean(stats.ttest_1samp(differences, 0).pvalue < 0.05) > 0.3


@pytest.mark.parametrize("hits", [0, 7, 14, 28])
@pytest.mark.parametrize("folds", [1, 25])
def test_without_variance_the_interval_is_binomial_over_groups(hits, folds):
    expected = stats.binomtest(hits, 28).proportion_ci()
    assert score_interval([hits / 28] * folds, 1 / 4, 28)[1:] == pytest.approx(tuple(expected))


def test_one_mistake_does_not_raise_the_lower_bound():
    perfect = score_interval([1.0] * 25, 1 / 4, 28)
    assert score_interval([1.0] * 24 + [0.98], 1 / 4, 28).low <= perfect.low < 0.9


def test_identical_scores_leave_room_for_a_difference():
    found = sign_test(np.zeros(28), 25)
    assert found.p == 1
    assert -found.low == found.high == pytest.approx(1 - 0.025 ** (1 / 28))


def test_rounding_error_is_not_variance():
    assert paired_test([0.3 - 0.2, 0.2 - 0.1, 0.9 - 0.8], 1 / 4) is None


@given(st.integers(0, 40), st.integers(0, 10), st.integers(1, 40), st.sampled_from([-1, 0.5, 1]))
def test_the_sign_test_matches_scipy_and_its_own_interval(wins, losses, ties, size):
    leads = size * np.repeat([1, -1, 0], [wins, losses, ties])
    found = sign_test(leads, 1)
    expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    assert 0 < found.p == pytest.approx(expected)
    assert (found.p < 0.05) == (found.low > 0 or found.high < 0)
    low, high = (-found.high, -found.low) if found.mean < 0 else (found.low, found.high)
    bound = binomial_interval(abs(found.mean), len(leads))
    assert low <= bound.low and high >= bound.high


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_is_the_closed_bonferroni_test(p_values):
    from itertools import combinations

    places = range(len(p_values))
    families = [set(c) for size in places for c in combinations(places, size + 1)]
    expected = [
        min(max(len(f) * min(p_values[j] for j in f) for f in families if i in f), 1)
        for i in places
    ]
    assert holm(p_values) == pytest.approx(expected)
