"""With ordered classes: a range of periods that holds the true one with a stated probability.

This is conformal prediction with the group as the unit. A range runs from the first to the last
period whose score is within a slack of the best. The slack is the least that would have covered
enough of the out-of-fold images, counting each group once, and one more group that it misses.
"""

import numpy as np

from harness.analysis.casework.rates import rate_of
from harness.core.records import Result
from harness.evaluation.decision import ROUNDING
from harness.store.validation import Dating

COVERAGE = 0.9


def calibrate_dating(result: Result) -> Dating:
    """From a k-fold result. A group is measured under the slack that the others give."""
    images = np.concatenate([fold.tested for fold in result.folds])
    scores = np.concatenate([fold.scores for fold in result.folds])
    labels, groups = result.catalogue.labels[images], result.catalogue.groups[images]
    needed = _slack_needed(scores, labels)
    first, last = np.zeros((2, len(images)), int)
    for part in _parts(groups):
        first[part], last[part] = period_range(scores[part], _slack(needed[~part], groups[~part]))
    return Dating(
        coverage=COVERAGE,
        slack=_slack(needed, groups),
        covered=rate_of((first <= labels) & (labels <= last), labels, groups),
        width=float((last - first + 1).mean()),
    )


def period_range(scores: np.ndarray, slack: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last period of each row's range."""
    best = scores.max(axis=1, keepdims=True)
    within = best - scores <= (np.inf if slack is None else slack) + ROUNDING * np.abs(best)
    return within.argmax(axis=1), scores.shape[1] - 1 - within[:, ::-1].argmax(axis=1)


def time_order(scores: np.ndarray) -> tuple[int, float]:
    """The period, and within it how much better the later periods do than the earlier ones."""
    best = int(scores.argmax())
    later = scores[best + 1 :].max() if best + 1 < len(scores) else scores[best]
    earlier = scores[:best].max() if best else scores[best]
    return best, float(later - earlier)


def _parts(groups: np.ndarray) -> list[np.ndarray]:
    """Each group alone, or twenty parts of many groups."""
    parts = np.unique(groups, return_inverse=True)[1] % 20
    return [parts == part for part in np.unique(parts)]


def _slack_needed(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The least slack at which a row's range reaches its period, from both sides."""
    rows = np.arange(len(labels))
    up_to = np.maximum.accumulate(scores, axis=1)[rows, labels]
    onwards = np.maximum.accumulate(scores[:, ::-1], axis=1)[:, ::-1][rows, labels]
    return scores.max(axis=1) - np.minimum(up_to, onwards)


def _slack(needed: np.ndarray, groups: np.ndarray) -> float | None:
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    share = COVERAGE * (len(sizes) + 1) / len(sizes)
    if share > 1:
        return None
    return float(np.quantile(needed, share, weights=1 / sizes[places], method="inverted_cdf"))
