"""Intervals and paired tests with the group as the unit of evidence, as functions on arrays.

A balanced accuracy is a weighted mean of the groups' accuracies, so its variance is estimated
from how much the groups differ. More folds or repeats make each group's accuracy more exact, but
add no groups. Every interval also allows for two things that this estimate misses:

- Training. Each group also trains the models that score the others, and a fit that goes well or
  badly moves its whole fold. So the variance between folds is added, undivided by the repeats.
- Luck. A few groups can all agree by chance. So one more group is assumed, which disagrees.

`python -m benchmarks.inference` measures the coverage and the error rates.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr, stdtr, stdtrit

ALPHA = 0.05
LEAST_TRAINING_VARIANCE = 1.5
"""As a multiple of the groups' variance, since a few folds can agree by chance."""
UNSEEN_FACTOR = 1.25
"""The standard error that the unseen group adds to a difference, in units of its effect."""
TINY = 1e-300


class Interval(NamedTuple):
    """A mean with its confidence interval."""

    mean: float
    low: float
    high: float


class GroupScores(NamedTuple):
    """A score as the weighted mean of the tested groups' own scores."""

    groups: np.ndarray
    """Their indices."""
    scores: np.ndarray
    weights: np.ndarray
    """They add up to 1."""
    by_fold: np.ndarray
    """The same score in each fold."""
    folds_per_pass: float
    """How many of the folds it takes to test each group once: k, for a whole k-fold."""

    @property
    def mean(self) -> float:
        return float(self.weights @ self.scores)


@dataclass(frozen=True)
class Difference:
    """One score minus another on the same images, with Student's t for its uncertainty."""

    mean: float
    standard_error: float
    degrees_of_freedom: float

    @property
    def t(self) -> float:
        return self.mean / self.standard_error

    @property
    def p(self) -> float:
        """Two-sided. It is below `alpha` exactly when `interval(alpha)` excludes zero."""
        return max(2 * float(stdtr(self.degrees_of_freedom, -abs(self.t))), TINY)

    def interval(self, alpha: float = ALPHA) -> Interval:
        margin = -self.standard_error * float(stdtrit(self.degrees_of_freedom, alpha / 2))
        return Interval(self.mean, max(self.mean - margin, -1.0), min(self.mean + margin, 1.0))

    def probability_above(self, value: float) -> float:
        return float(stdtr(self.degrees_of_freedom, (self.mean - value) / self.standard_error))


def balanced_accuracy_interval(
    correct: ArrayLike, labels: ArrayLike, groups: ArrayLike, folds: ArrayLike | None = None
) -> Interval:
    """Balanced accuracy with its 95% interval.

    Each array has an entry for each answer, so an image that was tested five times has five.
    With `folds`, the score is the mean over the folds; without, all answers are one split.
    """
    return score_interval(balanced_scores(correct, labels, groups, folds))


def balanced_accuracy_difference(
    first: ArrayLike,
    second: ArrayLike,
    labels: ArrayLike,
    groups: ArrayLike,
    folds: ArrayLike | None = None,
) -> Difference:
    """`first` minus `second`: two `correct` arrays for the same images in the same order."""
    return paired_difference(
        balanced_scores(first, labels, groups, folds),
        balanced_scores(second, labels, groups, folds),
    )


def balanced_scores(
    correct: ArrayLike, labels: ArrayLike, groups: ArrayLike, folds: ArrayLike | None = None
) -> GroupScores:
    fold = np.zeros(np.shape(labels), int) if folds is None else _codes(folds)
    weights = balanced_weights(_codes(labels), fold)
    return group_scores(np.asarray(correct, float), weights, _codes(groups), fold)


def balanced_weights(labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """A weight for each answer, such that the folds count equally, and a fold's classes do."""
    counts = np.zeros((folds.max() + 1, labels.max() + 1))
    np.add.at(counts, (folds, labels), 1)
    return 1 / (counts[folds, labels] * np.count_nonzero(counts, axis=1)[folds] * len(counts))


def group_scores(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray, folds: np.ndarray
) -> GroupScores:
    """The weighted means of each group's and each fold's values. Both are given as indices."""
    _, by_fold, _ = _weighted_means(values, weights, folds)
    tested, scores, shares = _weighted_means(values, weights, groups)
    passes = len(np.unique(groups * len(by_fold) + folds)) / len(tested)
    return GroupScores(tested, scores, shares, by_fold, len(by_fold) / passes)


def score_interval(tested: GroupScores, alpha: float = ALPHA) -> Interval:
    _, scores, weights, by_fold, folds_per_pass = tested
    variance = _total_variance(_group_variance(scores, weights), by_fold, folds_per_pass)
    # As far out as Student's t would go, since the variance is itself estimated.
    tail = float(ndtr(stdtrit(_degrees_of_freedom(weights), alpha / 2)))
    low = _lower_bound(scores, weights, variance, tail)
    high = 1 - _lower_bound(1 - scores, weights, variance, tail)
    mean = min(max(tested.mean, 0.0), 1.0)
    return Interval(mean, min(low, mean), max(high, mean))


def paired_difference(first: GroupScores, second: GroupScores) -> Difference:
    """Both come from the same splits, but a hold-out may draw other test images for each."""
    mean = round(first.mean - second.mean, 12)
    _, halves, weights = _weighted_means(
        np.concatenate([first.scores - first.mean, second.mean - second.scores]),
        np.concatenate([first.weights, second.weights]),
        np.concatenate([first.groups, second.groups]),
    )
    differences = (mean + 2 * halves).round(9)
    between_groups = _group_variance(differences, weights)
    # The unseen group differs by as much as the groups that differ do, or by 1 if none does.
    total = np.abs(differences).sum()
    differing = total**2 / max(differences @ differences, TINY)
    unseen = UNSEEN_FACTOR * weights.max() * (1 + total) / (1 + differing)
    folds_per_pass = min(first.folds_per_pass, second.folds_per_pass)
    variance = _total_variance(between_groups, first.by_fold - second.by_fold, folds_per_pass)
    error = float(max(variance, between_groups + unseen**2)) ** 0.5
    return Difference(mean, error, _degrees_of_freedom(weights))


def holm_factors(p_values: ArrayLike) -> np.ndarray:
    """The factor that Holm's procedure puts on each p-value, in the order given."""
    p = np.asarray(p_values, float)
    order = np.argsort(p, kind="stable")
    factors = np.empty(len(p))
    factors[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)) / p[order]
    return factors


def _codes(values: ArrayLike) -> np.ndarray:
    return np.unique(np.asarray(values), return_inverse=True)[1]


def _weighted_means(
    values: np.ndarray, weights: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The owners that occur, the mean of each one's values, and its share of the weight."""
    totals, sums = np.bincount(owners, weights), np.bincount(owners, weights * values)
    present = np.flatnonzero(totals)
    return present, sums[present] / totals[present], totals[present] / totals.sum()


def _group_variance(values: np.ndarray, weights: np.ndarray) -> float:
    """Of the weighted mean, if the groups were independent."""
    deviations = weights * (values - weights @ values)
    return float((deviations**2 / np.maximum(1 - weights, TINY)).sum())


def _total_variance(between_groups: float, by_fold: np.ndarray, folds_per_pass: float) -> float:
    between_folds = float(by_fold.var(ddof=1)) / folds_per_pass if len(by_fold) > 1 else 0.0
    return between_groups + max(between_folds, LEAST_TRAINING_VARIANCE * between_groups)


def _degrees_of_freedom(weights: np.ndarray) -> float:
    """From Kish's effective number of groups."""
    return max(float(1 / (weights @ weights)) - 1, 1.0)


def _lower_bound(scores: np.ndarray, weights: np.ndarray, variance: float, tail: float) -> float:
    """A quantile of the Bayesian bootstrap with one more group, the heaviest, that scores zero.

    A beta distribution with the same mean stands for the bootstrap, widened to `variance`. Before
    widening, for equal groups that are each right or wrong, this is Clopper and Pearson's bound.
    """
    extra = weights.max()
    mean = weights @ scores / (1 + extra)
    if mean < 1e-12:
        return 0.0
    spread = max(((weights * (scores - mean)) ** 2).sum() + (extra * mean) ** 2, variance)
    trials = mean * (1 - mean) * (1 + extra) * (1 + 2 * extra) / spread - 1
    if trials <= 0 or tail < 1e-30:
        return 0.0
    return float(betaincinv(mean * trials, (1 - mean) * trials, tail))
