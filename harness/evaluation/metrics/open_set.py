"""How well images of withheld devices are told from those of known ones.

Each fold has a model of its own, with a threshold of its own, so an image is compared only with
those of its fold. Every known device counts equally in a fold, and every withheld one overall.
"""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.decision import correctness
from harness.evaluation.metrics.base import Measure, Metric
from harness.evaluation.twins import device_models, has_twins

Unknowns = Literal["all", "twins", "others"]


class OpenSetFold:
    """A fold's test images, with the known ones in order of their distance."""

    def __init__(self, fold: Fold, catalogue: Catalogue) -> None:
        labels, distances = catalogue.labels[fold.tested], fold.arrays["distances"]
        self.trained = np.isfinite(distances[0])
        nearest = distances.min(axis=1)
        known = np.flatnonzero(self.trained[labels])
        known = known[np.argsort(nearest[known])]
        unknown = np.flatnonzero(~self.trained[labels])
        self.known, self.known_labels = fold.tested[known], labels[known]
        self.unknown, self.unknown_labels = fold.tested[unknown], labels[unknown]
        self.correct = correctness(fold.scores[known], labels[known])
        self._below = np.searchsorted(nearest[known], nearest[unknown], "left")
        self._up_to = np.searchsorted(nearest[known], nearest[unknown], "right")

    def known_weights(self, kept: np.ndarray) -> np.ndarray | None:
        """They add up to 1 over the images that are kept. None when none is."""
        present = kept[self.known]
        counts = np.bincount(self.known_labels, present)
        if not present.any():
            return None
        return present / np.maximum(counts, 1)[self.known_labels] / np.count_nonzero(counts)

    def nearer(self, weights: np.ndarray) -> np.ndarray:
        """For each unknown image, the weight of the known ones that are nearer. Ties count half."""
        sums = np.append(0, weights.cumsum())
        return (sums[self._below] + sums[self._up_to]) / 2

    def areas(self, kept: np.ndarray, *, named: bool = False) -> dict[int, float]:
        """By withheld class, the share of known images that are nearer than its own.

        With `named`, only those count that are also given the right class.
        """
        if (weights := self.known_weights(kept)) is None:
            return {}
        shares = self.nearer(weights * self.correct if named else weights)
        present = kept[self.unknown]
        counts = np.bincount(self.unknown_labels, present)
        sums = np.bincount(self.unknown_labels, present * shares)
        return {label: sums[label] / counts[label] for label in np.flatnonzero(counts).tolist()}

    def twins(self, models: np.ndarray) -> np.ndarray:
        """For each class, whether a known device is of its model."""
        return np.isin(models, models[self.trained])


def detection_curve(
    folds: Sequence[Fold], catalogue: Catalogue, rejected: np.ndarray
) -> np.ndarray:
    """The share of unknown images rejected, at thresholds that reject these shares of the known."""
    by_class: dict[int, list[np.ndarray]] = {}
    for fold in folds:
        ordered = OpenSetFold(fold, catalogue)
        if (weights := ordered.known_weights(np.ones(len(catalogue.labels), bool))) is None:
            continue
        further = (1 - ordered.nearer(weights)).round(9)
        for label in np.unique(ordered.unknown_labels).tolist():
            own = np.sort(further[ordered.unknown_labels == label])
            curve = np.searchsorted(own, rejected, "right") / len(own)
            by_class.setdefault(label, []).append(curve)
    return np.mean([np.mean(curves, axis=0) for curves in by_class.values()], axis=0)


def _area(
    folds: Sequence[Fold], catalogue: Catalogue, unknowns: Unknowns = "all", named: bool = False
) -> Measure:
    models = device_models(catalogue).indices
    ordered = [OpenSetFold(fold, catalogue) for fold in folds]
    twins = [fold.twins(models) for fold in ordered]

    def measure(kept: np.ndarray) -> float | None:
        by_class: dict[int, list[float]] = {}
        for fold, is_twin in zip(ordered, twins, strict=True):
            for label, area in fold.areas(kept, named=named).items():
                if unknowns == "all" or is_twin[label] == (unknowns == "twins"):
                    by_class.setdefault(label, []).append(area)
        means = [sum(areas) / len(areas) for areas in by_class.values()]
        return sum(means) / len(means) if means else None

    return measure


def _known_accuracy(fold: Fold, catalogue: Catalogue) -> float | None:
    ordered = OpenSetFold(fold, catalogue)
    weights = ordered.known_weights(np.ones(len(catalogue.labels), bool))
    return None if weights is None else weights @ ordered.correct


UNKNOWN_AUROC = Metric.over_folds("unknown_auroc", "unknown AUROC", _area, chance=0.5)
OSCR = Metric.over_folds("oscr", "OSCR", partial(_area, named=True))
KNOWN_ACCURACY = Metric("known_accuracy", "known accuracy", _known_accuracy)
TWINS = Metric.over_folds(
    "unknown_auroc_twins", "AUROC twins", partial(_area, unknowns="twins"), tabulated=has_twins
)
OTHERS = Metric.over_folds(
    "unknown_auroc_others", "AUROC others", partial(_area, unknowns="others"), tabulated=has_twins
)
