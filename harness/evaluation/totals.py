"""Several folds taken together, for the report and MLflow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.metrics import confusion


def mean_curves(folds: Sequence[Fold]) -> dict[str, np.ndarray]:
    """For each curve, each epoch's mean over the folds that reached it."""
    means = {}
    for name in dict.fromkeys(name for fold in folds for name in fold.log.curves):
        epochs = zip_longest(*(fold.log.curves.get(name, []) for fold in folds))
        means[name] = np.array([np.mean([v for v in epoch if v is not None]) for epoch in epochs])
    return means


def summed_confusion(folds: Sequence[Fold], catalogue: Catalogue) -> np.ndarray:
    return np.sum([confusion(fold, catalogue) for fold in folds], axis=0)


def tally_counts(folds: Sequence[Fold]) -> dict[str, Counter[str]]:
    """For each tally, in how many of the folds each item occurs."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for fold in folds:
        for name, items in fold.log.tallies.items():
            counts[name].update(dict.fromkeys(items, 1))
    return counts


def environments(folds: Iterable[Fold]) -> dict[str, str]:
    """Versions and hardware, each with all its values: folds may have run on different machines."""
    seen = defaultdict(set)
    for fold in folds:
        for name, value in fold.environment.items():
            seen[name].add(str(value))
    return {name: "; ".join(sorted(values)) for name, values in seen.items()}
