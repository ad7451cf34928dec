"""Intervals and tests for scores on overlapping folds, as plain functions on arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtr, stdtrit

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


def score_interval(scores: ArrayLike, ratio: float, groups: int) -> Interval:
    """The interval of a method's fold scores. `ratio` is n_test / n_train."""
    values = np.asarray(scores, float)
    mean, error = float(values.mean()), _corrected_error(values, ratio)
    if error is None:
        return binomial_interval(mean, groups)
    reach = error * float(stdtrit(len(values) - 1, 1 - TAIL))
    # Otherwise one mistake would earn a higher lower bound than a perfect score does.
    perfect = binomial_interval(1.0, groups).low
    low, high = min(mean - reach, perfect), max(mean + reach, 1 - perfect)
    return Interval(mean, max(low, 0.0), min(high, 1.0))


def binomial_interval(share: float, trials: int) -> Interval:
    """The Clopper-Pearson interval."""
    hits, misses = share * trials, (1 - share) * trials
    low = betaincinv(hits, misses + 1, TAIL) if hits > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses > 0 else 1
    return Interval(share, float(low), float(high))


def paired_test(
    differences: ArrayLike, ratio: float, groups: int, margin: float = MARGIN
) -> Difference:
    """Nadeau and Bengio's corrected t-test on the differences between two methods' fold scores."""
    values = np.asarray(differences, float)
    mean, error, folds = float(values.mean()), _corrected_error(values, ratio), len(values)
    if error is None:
        low, high, p = _sign_test(round(abs(mean), 9), groups)
        return Difference(mean, *((low, high) if mean >= 0 else (-high, -low)), p, folds)
    reach = error * float(stdtrit(folds - 1, 1 - TAIL))
    edges = np.array([-abs(mean), -margin - mean, mean - margin]) / error
    tail, worse, better = stdtr(folds - 1, edges).tolist()
    low, high = max(mean - reach, -1.0), min(mean + reach, 1.0)
    equal = max(1 - worse - better, 0.0)
    return Difference(mean, low, high, 2 * tail, folds, mean / error, worse, equal, better)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment, in the order given."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    steps = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted.tolist()


def _corrected_error(values: np.ndarray, ratio: float) -> float | None:
    if np.ptp(values) < ROUNDING:
        return None
    return float(np.sqrt((1 / len(values) + ratio) * values.var(ddof=1)))


@cache
def _sign_test(lead: float, groups: int) -> tuple[float, float, float]:
    """(low, high, p), as if a share `lead` of the groups favoured one method and none the other.

    The lower end is Clopper and Pearson's for three outcomes: a quantile of wins minus losses
    under Dirichlet(wins, 1, ties). It passes zero where the sign test's p passes `ALPHA`.
    """
    high = binomial_interval(lead, groups).high
    if lead == 0:
        return -high, high, 1.0
    wins = lead * groups
    untied = betaincinv(wins + 1, max(groups - wins, ROUNDING), (np.arange(200) + 0.5) / 200)
    low, above = -1.0, 1.0
    for _ in range(20):
        middle = (low + above) / 2
        below = np.mean(np.clip((1 + middle / untied) / 2, 0, 1) ** wins)
        low, above = (middle, above) if below < TAIL else (low, middle)
    return low, high, float(np.clip(2 * 0.5**wins, np.finfo(float).tiny, 1))
