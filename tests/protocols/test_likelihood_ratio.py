"""Calibration, Cllr and the equal error rate, against lir, scikit-learn and a known truth."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from harness.evaluation.likelihood_ratio import (
    Calibration,
    Support,
    cllr,
    cllr_min,
    equal_error_rate,
)
from harness.evaluation.pairs import support_of


def trials(count, gap=2.0):
    same = np.arange(count) < count // 4
    return np.random.default_rng(0).normal(size=count) + gap * same, same


def test_cllr_and_its_minimum_are_those_of_lir():
    from lir import metrics
    from lir.data.models import LLRData

    scores, same = trials(300)
    ratios, weights = (scores - 1).round(1), np.arange(300) % 3 + 1
    data = LLRData(features=ratios.repeat(weights), labels=same.repeat(weights).astype(int))
    assert cllr(ratios, same, weights) == pytest.approx(metrics.cllr(data))
    assert cllr_min(ratios, same, weights) == pytest.approx(metrics.cllr_min(data))


def test_the_calibration_is_a_balanced_logistic_regression_and_finds_the_true_ratio():
    scores, same = trials(20_000)
    found = Calibration.fit(scores, same, Support(5000, 15_000))
    plain = LogisticRegression(C=1e9, class_weight="balanced", tol=1e-8).fit(scores[:, None], same)
    line = np.log(10) * np.array([found.slope, found.intercept])
    assert line == pytest.approx([plain.coef_[0, 0], plain.intercept_[0]], abs=1e-3)
    assert line == pytest.approx([2, -2], abs=0.08)
    assert equal_error_rate(scores, same) == pytest.approx(norm.cdf(-1), abs=0.01)


def test_many_pairs_of_few_devices_support_only_a_small_ratio():
    labels, groups = np.arange(300) % 3, np.arange(300) // 3
    first, second = np.nonzero(groups[:, None] < groups)
    same = labels[first] == labels[second]
    support = support_of(first, second, labels, groups)
    assert support.different == 3
    found = Calibration.fit(same + 0.01 * np.sin(first), same, support)
    assert 10 ** found.log10_lr(np.array([-99, 99])) == pytest.approx([1 / (support.same + 1), 4])


def test_useless_scores_are_no_evidence():
    scores, same = trials(400, gap=-2)
    for useless in scores, np.ones(400):
        ratios = Calibration.fit(useless, same, Support(50, 50)).log10_lr(useless)
        assert ratios == pytest.approx(0, abs=1e-4) and cllr(ratios, same) == pytest.approx(1)
    assert equal_error_rate(np.ones(400), same) == pytest.approx(0.5)
    assert (equal_error_rate(1.0 * same, same), cllr_min(1.0 * same, same)) == pytest.approx((0, 0))
