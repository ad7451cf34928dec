"""Learning curves, averaged over folds."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from harness.core.records import Fold


def mean_curves(folds: Sequence[Fold]) -> dict[str, np.ndarray]:
    """For each curve, each epoch's mean over the folds that reached it."""
    means = {}
    for name in dict.fromkeys(name for fold in folds for name in fold.log.curves):
        epochs = zip_longest(*(fold.log.curves.get(name, []) for fold in folds))
        means[name] = np.array([np.mean([v for v in epoch if v is not None]) for epoch in epochs])
    return means
