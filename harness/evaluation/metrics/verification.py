"""How well pairs of images from one device are told from pairs from two.

The pairs of all folds are taken together, under one threshold. A threshold for each fold would be
fitted to the few devices that it tests, which no examiner can do for a questioned device.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.likelihood_ratio import cllr, cllr_min, equal_error_rate
from harness.evaluation.metrics.base import Measure, Metric
from harness.evaluation.pairs import Pairs, pair_weights
from harness.evaluation.twins import device_models, has_twins


def _measure(
    statistic: Callable[[np.ndarray, np.ndarray, np.ndarray], float],
    score: str,
    folds: Sequence[Fold],
    catalogue: Catalogue,
    twins: bool | None = None,
) -> Measure:
    """With `twins`, different-source pairs count only if they are, or are not, of one model."""
    pairs, labels = Pairs.of(folds, catalogue), catalogue.labels
    if twins is not None:
        models = device_models(catalogue).indices[labels]
        pairs = pairs.where(pairs.same | ((models[pairs.first] == models[pairs.second]) == twins))

    def measure(kept: np.ndarray) -> float | None:
        left = pairs.where(kept[pairs.first] & kept[pairs.second])
        if left.same.all() or not left.same.any():
            return None
        weights = pair_weights(labels[left.first], labels[left.second])
        return statistic(getattr(left, score), left.same, weights)

    return measure


_eer = partial(_measure, equal_error_rate, "similarity")

EER = Metric.over_folds("eer", "equal error rate", _eer, chance=0.5, lower_is_better=True)
CLLR = Metric.over_folds(
    "cllr", "Cllr", partial(_measure, cllr, "log10_lr"), percent=False, lower_is_better=True
)
CLLR_MIN = Metric.over_folds(
    "cllr_min",
    "minimum Cllr",
    partial(_measure, cllr_min, "log10_lr"),
    percent=False,
    lower_is_better=True,
)
TWINS = Metric.over_folds(
    "eer_twins", "EER twins", partial(_eer, twins=True), tabulated=has_twins, lower_is_better=True
)
OTHERS = Metric.over_folds(
    "eer_others",
    "EER others",
    partial(_eer, twins=False),
    tabulated=has_twins,
    lower_is_better=True,
)
