"""From scores to likelihood ratios, and how good such ratios are.

Every function takes a score or ratio for each trial, and `same`: True where the first hypothesis
holds (the same source). Whatever `weights` say, the two hypotheses count equally.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression, minimize
from scipy.special import expit

LN10 = np.log(10)


class Support(NamedTuple):
    """How many independent trials stand behind each hypothesis.

    Count groups, devices or pairs of devices, never images or pairs of images.
    """

    same: int
    different: int


@dataclass(frozen=True)
class Calibration:
    """A straight line from scores to log10 likelihood ratios, cut off at two bounds.

    Save it with `dataclasses.asdict`, and restore it with `Calibration(**numbers)`.
    """

    slope: float
    """Never negative: a higher score is never weaker evidence for the same source."""
    intercept: float
    lowest: float
    highest: float

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        same: np.ndarray,
        support: Support,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Logistic regression. Without trials of both kinds, every ratio is 1.

        A ratio of L claims that at most one in L different-source trials scores as high. With n
        independent ones, the next may be the first that does, so the ratio stays below n + 1;
        likewise it stays above 1 / (n + 1) for n same-source trials.
        """
        if same.all() or not same.any() or np.ptp(scores) == 0 or min(support) < 1:
            return cls(0.0, 0.0, 0.0, 0.0)
        shares = _shares(same, weights)
        centre = shares @ scores
        unit = np.sqrt(shares @ (scores - centre) ** 2)
        x, sign = (scores - centre) / unit, np.where(same, 1.0, -1.0)
        # A wide normal prior keeps the slope finite when the two kinds do not overlap.
        penalty = 0.02 / sum(support)

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            margins = sign * (line[0] * x + line[1])
            pull = -shares * sign * expit(-margins)
            value = shares @ np.logaddexp(0, -margins) + penalty * line[0] ** 2 / 2
            return value, np.array([pull @ x + penalty * line[0], pull.sum()])

        bounds = [(0, None), (None, None)]
        slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=bounds, tol=1e-12).x / LN10
        return cls(
            slope=float(slope / unit),
            intercept=float(intercept - slope * centre / unit),
            lowest=-float(np.log10(support.same + 1)),
            highest=float(np.log10(support.different + 1)),
        )

    def log10_lr(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(self.slope * scores + self.intercept, self.lowest, self.highest)


def cllr(log10_lrs: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The log-likelihood-ratio cost in bits: 0 is perfect, and always answering 1 costs 1."""
    margins = np.where(same, LN10, -LN10) * log10_lrs
    return float(_shares(same, weights) @ np.logaddexp(0, -margins) / np.log(2))


def cllr_min(scores: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The Cllr after the best rising calibration for these trials (pool adjacent violators)."""
    of_same, of_different = _by_score(scores, same, weights)
    totals = of_same + of_different
    posterior = isotonic_regression(of_same / totals, weights=totals).x
    costs = of_same @ np.log2(np.where(of_same > 0, posterior, 1))
    costs += of_different @ np.log2(np.where(of_different > 0, 1 - posterior, 1))
    return abs(float(costs))


def error_rates(
    scores: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """False matches and missed matches, as the threshold rises from below all scores to above."""
    of_same, of_different = _by_score(scores, same, weights)
    missed, rejected = (np.r_[0, np.cumsum(each) / each.sum()] for each in (of_same, of_different))
    return (1 - rejected).clip(0, 1), missed.clip(0, 1)


def equal_error_rate(
    scores: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Where the two error rates cross, on the straight line between neighbouring thresholds."""
    false, missed = error_rates(scores, same, weights)
    return float(np.interp(0, missed - false, missed))


def _shares(same: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Weights that add up to a half for each hypothesis."""
    weights = np.ones(len(same)) if weights is None else weights
    return weights / np.where(same, weights[same].sum(), weights[~same].sum()) / 2


def _by_score(
    scores: np.ndarray, same: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The share of each hypothesis at each distinct score, in rising order."""
    places = np.unique(scores, return_inverse=True)[1]
    shares = _shares(same, weights)
    return np.bincount(places, shares * same), np.bincount(places, shares * ~same)
