"""Intervals and tests for scores on overlapping folds, as plain functions on arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv, stdtr, stdtrit

ALPHA = 0.05
MARGIN = 0.01
"""Differences in balanced accuracy up to this size count as practically equal."""
TAIL = ALPHA / 2
ROUNDING = 1e-9


class Interval(NamedTuple):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """A mean paired difference, its 95% interval and its two-sided p.

    `t` and the probabilities are None where the folds have no variance to build them on.
    """

    mean: float
    low: float
    high: float
    p: float
    folds: int
    t: float | None = None
    worse: float | None = None
    equal: float | None = None
    better: float | None = None


def score_interval(
    scores: ArrayLike, ratio: float, groups: int, distinct: int | None = None
) -> Interval:
    """The interval of a method's fold scores.

    `ratio` is n_test / n_train, and `distinct` counts the folds without repeats that are copies.
    """
    values = np.asarray(scores, float)
    distinct = distinct or len(values)
    mean, error = float(values.mean()), _corrected_error(values, ratio, distinct)
    if error is None:
        return binomial_interval(mean, groups)
    reach = error * float(stdtrit(distinct - 1, 1 - TAIL))
    # Otherwise one mistake would earn a higher lower bound than a perfect score does.
    perfect = binomial_interval(1.0, groups).low
    low, high = min(mean - reach, perfect), max(mean + reach, 1 - perfect)
    if nearly_constant(values):
        bound = binomial_interval(mean, groups)
        low, high = min(low, bound.low), max(high, bound.high)
    return Interval(mean, max(low, 0.0), min(high, 1.0))


def binomial_interval(share: float, trials: int) -> Interval:
    """The Clopper-Pearson interval."""
    hits, misses = share * trials, (1 - share) * trials
    low = betaincinv(hits, misses + 1, TAIL) if hits > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses > 0 else 1
    return Interval(share, float(low), float(high))


def paired_test(
    differences: ArrayLike, ratio: float, margin: float = MARGIN, distinct: int | None = None
) -> Difference | None:
    """Nadeau and Bengio's corrected t-test on the differences between two methods' fold scores.

    None when they have no variance, as with a single fold: that calls for `sign_test`.
    """
    values = np.asarray(differences, float)
    folds, distinct = len(values), distinct or len(values)
    mean, error = float(values.mean()), _corrected_error(values, ratio, distinct)
    if error is None:
        return None
    reach = error * float(stdtrit(distinct - 1, 1 - TAIL))
    edges = np.array([-abs(mean), -margin - mean, mean - margin]) / error
    tail, worse, better = stdtr(distinct - 1, edges).tolist()
    low, high = max(mean - reach, -1.0), min(mean + reach, 1.0)
    equal = max(1 - worse - better, 0.0)
    return Difference(mean, low, high, 2 * tail, folds, mean / error, worse, equal, better)


def sign_test(leads: ArrayLike, folds: int) -> Difference:
    """The exact test on one method's lead over another in each group.

    The interval is never narrower than the binomial bound for the mean lead, and it holds zero
    exactly when p is `ALPHA` or more.
    """
    values = np.asarray(leads, float)
    mean = float(values.mean())
    ahead = -values if mean < 0 else values
    lead = min(abs(mean), 1.0) if abs(mean) > ROUNDING else 0.0
    wins, losses = int((ahead > ROUNDING).sum()), int((ahead < -ROUNDING).sum())
    _, low, high = binomial_interval(lead, len(values))
    p = 1.0
    if wins:
        won = binomial_interval(wins / (wins + losses), wins + losses)
        size = float(abs(values).mean())
        low, high = min(low, size * (2 * won.low - 1)), max(high, size * (2 * won.high - 1))
    if wins and lead:
        p = float(np.clip(2 * betainc(wins, losses + 1, 0.5), np.finfo(float).tiny, 1))
    if low <= 0:
        # A kind of group that favours the other method may not have been drawn at all.
        low = min(low, lead - binomial_interval(0, len(values)).high)
    low, high = max(low, -1.0), min(high, 1.0)
    return Difference(mean, *((-high, -low) if mean < 0 else (low, high)), p, folds)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment, in the order given."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    steps = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted.tolist()


def nearly_constant(values: ArrayLike) -> bool:
    """Whether over four fifths are one value. The few others say little about the variance."""
    return bool(
        (np.abs(np.subtract(values, np.median(np.asarray(values)))) < ROUNDING).mean() > 0.8
    )


def _corrected_error(values: np.ndarray, ratio: float, distinct: int) -> float | None:
    if np.ptp(values) < ROUNDING or distinct < 2:
        return None
    variance = values.var() * distinct / (distinct - 1)
    return float(np.sqrt((1 / distinct + ratio) * variance))
