"""With ordered classes: how far off in time the answers are."""

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.metrics.base import Metric, confusion


def period_error(fold: Fold, catalogue: Catalogue) -> float | None:
    """The mean distance between the true period and the one named."""
    if not catalogue.ordered:
        return None
    counts = confusion(fold, catalogue)
    return (counts * abs(_periods_later(catalogue))).sum() / counts.sum()


def pair_order(fold: Fold, catalogue: Catalogue) -> float | None:
    """The share of pairs from different periods that are put in order; one period counts half."""
    if not catalogue.ordered:
        return None
    counts = confusion(fold, catalogue)
    pairs = np.triu(np.outer(counts.sum(axis=1), counts.sum(axis=1)), 1).sum()
    credit = (np.sign(_periods_later(catalogue)) + 1) / 2
    return np.triu(counts @ credit @ counts.T, 1).sum() / pairs if pairs else None


def _periods_later(catalogue: Catalogue) -> np.ndarray:
    """By how many periods each column is later than each row."""
    periods = np.arange(len(catalogue.classes))
    return periods[None, :] - periods[:, None]


def _three_periods(catalogue: Catalogue) -> bool:
    """With two periods, both metrics only restate the accuracies."""
    return catalogue.ordered and len(catalogue.classes) > 2


PERIOD_ERROR = Metric(
    "period_error", "period error", period_error, False, _three_periods, lower_is_better=True
)
PAIR_ORDER = Metric("pair_order", "pair order", pair_order, True, _three_periods)
