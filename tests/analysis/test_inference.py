import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from harness.analysis import inference
from harness.analysis.inference import balanced_accuracy_difference, balanced_accuracy_interval


def student_level(groups):
    """The normal confidence level that reaches as far as Student's 95%."""
    return 1 - 2 * stats.norm.sf(stats.t.ppf(0.975, groups - 1))


def single_images(right, wrong, classes=2):
    count = right + wrong
    return np.arange(count) < right, np.arange(count) % classes, np.arange(count)


@pytest.mark.parametrize(("right", "wrong"), [(28, 0), (0, 28), (6, 0)])
def test_groups_that_all_agree_get_the_binomial_interval(right, wrong):
    level = student_level(right + wrong)
    expected = stats.binomtest(right, right + wrong).proportion_ci(level)
    found = balanced_accuracy_interval(*single_images(right, wrong))
    assert (found.low, found.high) == pytest.approx(tuple(expected))


@given(st.integers(0, 30), st.integers(1, 15))
def test_no_interval_is_narrower_than_the_binomial_one(right, pairs):
    right = min(right, 2 * pairs)
    expected = stats.binomtest(right, 2 * pairs).proportion_ci()
    found = balanced_accuracy_interval(*single_images(right, 2 * pairs - right))
    assert found.low <= expected.low + 1e-9 and found.high >= expected.high - 1e-9


def test_the_lower_bound_is_that_of_a_beta_fitted_to_a_drawn_bayesian_bootstrap():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.8, 1, 15)
    drawn = rng.dirichlet(np.ones(16), 100_000) @ np.append(scores, 0)
    found = balanced_accuracy_interval(scores, np.zeros(15), np.arange(15))
    trials = drawn.mean() * (1 - drawn.mean()) / drawn.var() - 1
    shape = drawn.mean() * trials, (1 - drawn.mean()) * trials
    assert found.low == pytest.approx(
        stats.beta.ppf((1 - student_level(15)) / 2, *shape), abs=0.002
    )


def test_a_rare_class_limits_the_evidence():
    labels = np.repeat([0, 1], [100, 5])
    found = balanced_accuracy_interval(np.ones(105), labels, np.arange(105))
    assert (found.mean, found.high) == pytest.approx((1, 1))
    assert 0.65 < found.low <= 0.74


def test_more_images_of_the_same_groups_and_copied_repeats_add_no_evidence():
    once = single_images(17, 3)
    tiled = [np.tile(values, 30) for values in once]
    expected = balanced_accuracy_interval(*once)
    assert balanced_accuracy_interval(*tiled) == pytest.approx(expected)
    assert balanced_accuracy_interval(*tiled, np.repeat(range(30), 20)) == pytest.approx(expected)


def test_the_mean_matches_scikit_learn_for_any_names():
    rng = np.random.default_rng(0)
    labels, answers = rng.choice(["a", "b", "c"], (2, 90), p=[0.6, 0.25, 0.15])
    groups, folds = rng.choice(list("pqrstuvw"), 90), np.arange(90) % 2
    each = [balanced_accuracy_score(labels[folds == f], answers[folds == f]) for f in (0, 1)]
    found = balanced_accuracy_interval(labels == answers, labels, groups, folds)
    assert found.mean == pytest.approx(np.mean(each))


def test_many_groups_give_the_paired_t_test_with_added_training_variance():
    first, second = np.random.default_rng(0).random((2, 200)) < [[0.8], [0.7]]
    found = balanced_accuracy_difference(first, second, np.arange(200) % 2, np.arange(200))
    plain = stats.ttest_rel(first.astype(float), second.astype(float))
    assert (found.t, found.degrees_of_freedom) == pytest.approx((plain.statistic / 2.5**0.5, 199))


def test_a_perfect_method_is_told_from_a_guessing_one_on_fifteen_groups():
    labels, groups = np.arange(60) % 2, np.arange(60) // 4
    guesses = np.random.default_rng(0).permutation(60) < 31
    assert balanced_accuracy_difference(np.ones(60), guesses, labels, groups).p < 0.05 / 7


def test_agreeing_on_nearly_every_image_does_not_prove_two_methods_equal():
    labels, groups, perfect = np.arange(400) % 2, np.arange(400) // 20, np.ones(400)
    same = balanced_accuracy_difference(perfect, perfect, labels, groups)
    odd = balanced_accuracy_difference(perfect, np.arange(400) > 0, labels, groups)
    assert same.p == 1
    assert same.interval().high > 0.12 and odd.interval().high > 0.06


@given(st.integers(0, 2**32), st.integers(1, 30), st.sampled_from([0.05, 0.001]))
def test_p_and_the_interval_agree_and_reversing_mirrors_them(seed, count, alpha):
    rng = np.random.default_rng(seed)
    first, second = rng.random((2, 60)) < rng.random((2, 1))
    labels, groups = rng.integers(3, size=60), rng.integers(count, size=60)
    found = balanced_accuracy_difference(first, second, labels, groups)
    mean, low, high = found.interval(alpha)
    assert (found.p < alpha) == (low > 0 or high < 0)
    reverse = balanced_accuracy_difference(second, first, labels, groups)
    assert reverse.interval(alpha) == pytest.approx((-mean, -high, -low))
    score = balanced_accuracy_interval(first, labels, groups)
    assert 0 <= score.low <= score.mean <= score.high <= 1


def test_one_failed_fit_is_one_piece_of_evidence_and_not_a_hundred():
    labels, groups, folds = np.arange(500) % 2, np.arange(500), np.arange(500) // 100
    failed_once = (folds > 0) | (labels == 0)
    assert balanced_accuracy_difference(np.ones(500), failed_once, labels, groups, folds).p > 0.3


def test_57_of_60_in_two_folds_get_an_interval_that_60_images_support():
    found = balanced_accuracy_interval(*single_images(57, 3, classes=6), np.arange(60) // 30)
    assert 0.75 < found.low < 0.87


def test_one_group_is_no_evidence():
    labels, groups = np.arange(50) % 2, np.zeros(50)
    assert balanced_accuracy_interval(np.ones(50), labels, groups).low < 0.05
    assert balanced_accuracy_difference(np.ones(50), np.zeros(50), labels, groups).p > 0.3


@given(st.lists(st.floats(1e-9, 1), max_size=8))
def test_holm_is_the_closed_bonferroni_test(p_values):
    from itertools import combinations

    places = range(len(p_values))
    families = [set(c) for size in places for c in combinations(places, size + 1)]
    expected = [
        max(len(f) * min(p_values[j] for j in f) for f in families if i in f) for i in places
    ]
    factors = inference.holm_factors(p_values)
    assert factors * p_values == pytest.approx(expected)
