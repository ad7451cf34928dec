"""When to name a class: thresholds from out-of-fold scores, and the error rates under them.

An image is named when its best class leads the runner-up by enough, and it lies near enough to
that class. The lead guards against confusing two known classes, and the distance against a device
that the model does not know.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from harness.analysis.casework.rates import basis_of, rate_of, ratios_of
from harness.core.records import Catalogue, Fold, Result
from harness.evaluation.decision import TIE, decide
from harness.evaluation.likelihood_ratio import Calibration, Support
from harness.store.validation import Naming, Rate, Thresholds

WRONG_SHARE = 0.01
"""The lead must be so large that at most this share of the names is wrong."""
FAR_SHARE = 0.05
"""Of a known class's images, this share lies too far from it to be named."""
FEWEST_NAMED = 10
"""A lead that fewer groups reach could be free of mistakes by luck."""


class Trials(NamedTuple):
    """Each array has an entry for each time that an image was tested."""

    folds: np.ndarray
    images: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    known: np.ndarray
    """Whether the fold was trained on the image's class."""
    right: np.ndarray
    margin: np.ndarray
    distance: np.ndarray
    """From the class that scored highest. NaN where the folds hold no distances."""

    @classmethod
    def of(cls, folds: Sequence[Fold], catalogue: Catalogue) -> Self:
        parts = []
        for number, fold in enumerate(folds):
            images, rows = fold.tested, np.arange(len(fold.tested))
            labels, nearest = catalogue.labels[images], fold.scores.argmax(axis=1)
            distances = fold.arrays.get("distances", np.full(fold.scores.shape, np.nan))
            parts.append(
                cls(
                    folds=np.full(len(images), number),
                    images=images,
                    labels=labels,
                    groups=catalogue.groups[images],
                    known=np.isfinite(fold.scores[rows, labels]),
                    right=nearest == labels,
                    margin=margins(fold.scores),
                    distance=distances[rows, nearest].astype(np.float64),
                )
            )
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: np.ndarray) -> Self:
        return self._make(column[kept] for column in self)


def margins(scores: np.ndarray) -> np.ndarray:
    """By how much each row's best class leads the runner-up; 0 in a tie."""
    second, best = np.sort(scores, axis=1)[:, -2:].T
    return np.where(decide(scores) == TIE, 0, best - second)


def is_named(thresholds: Thresholds, margin: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The one rule, for the validation and for a questioned image."""
    named = margin > (np.inf if thresholds.margin is None else thresholds.margin)
    if thresholds.distance is None:
        return named
    return named & (distance <= thresholds.distance)


def calibrate_naming(result: Result, unlike: np.ndarray) -> Naming:
    """From a result of `open-set`, or of `k-fold` where no device can be withheld.

    `unlike` has, for each image, the probability that it is called unlike the training images.
    A fold's images are judged by thresholds from other groups and other withheld devices, so the
    rates are not measured on the scores that chose the thresholds.
    """
    trials = Trials.of(result.folds, result.catalogue)
    named = np.zeros(len(trials.images))
    for number in range(len(result.folds)):
        own = trials.folds == number
        related = np.isin(trials.groups, trials.groups[own])
        related |= ~trials.known & np.isin(trials.labels, trials.labels[own & ~trials.known])
        thresholds = _thresholds(trials.where(~related))
        named[own] = is_named(thresholds, trials.margin[own], trials.distance[own])
    known, labels, groups = trials.known, trials.labels, trials.groups
    classes = len(result.catalogue.classes)
    trained = min(int(np.isfinite(fold.scores[0]).sum()) for fold in result.folds)
    unknown_named = None
    if not known.all():
        # The likeness of a withheld device is not credited: its own images are in the reference.
        unknown_named = rate_of(named[~known], labels[~known], labels[~known], groups[~known])
    named *= 1 - unlike[trials.images]
    wrong = rate_of((named * ~trials.right)[known], labels[known], groups[known])
    return Naming(
        basis=basis_of(result, trials.images),
        thresholds=_thresholds(trials),
        wrong=_scaled(wrong, (classes - 1) / (trained - 1)),
        missed=rate_of(1 - named[known], labels[known], groups[known]),
        unknown_named=unknown_named,
        ratios=ratios_of(_calibration(trials), *_evidence(trials)),
    )


def _thresholds(trials: Trials) -> Thresholds:
    known, far = trials.where(trials.known), None
    if known.right.any() and not np.isnan(known.distance).any():
        share = min((1 - FAR_SHARE) * (1 + 1 / known.right.sum()), 1)
        far = float(np.quantile(known.distance[known.right], share, method="inverted_cdf"))
        known = known.where(known.distance <= far)
    near = far
    if far is not None and not trials.known.all():
        line = _calibration(trials)
        # Beyond this distance the likelihood ratio favours an unknown device.
        near = min(far, line.intercept / line.slope if line.slope else 0.0)
    return Thresholds(margin=_least_margin(known), distance=near, unknown=far)


def _least_margin(known: Trials) -> float | None:
    order = np.argsort(-known.margin, kind="stable")
    leads, wrong = np.append(known.margin[order], 0), np.cumsum(~known.right[order])
    counts = np.arange(1, len(order) + 1)
    reliable = np.flatnonzero((wrong <= WRONG_SHARE * counts) & (leads[:-1] > leads[1:]))
    if not reliable.size:
        return None
    named = known.where(order[: reliable[-1] + 1])
    if np.unique([named.labels, named.groups], axis=1).shape[1] < FEWEST_NAMED:
        return None
    # Halfway to the next lead, which is that of a mistake, or 0 if there was none.
    return float(leads[reliable[-1] :][:2].mean())


def _evidence(trials: Trials) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores, whether each is under the first hypothesis, and weights that equalise the classes."""
    if trials.known.all():
        # Each image is evidence twice: for its best class, and against the runner-up.
        scores = np.concatenate([trials.margin, -trials.margin])
        first = np.concatenate([trials.right, ~trials.right])
        return scores, first, np.tile(1 / np.bincount(trials.labels)[trials.labels], 2)
    used = trials.where(trials.right | ~trials.known)
    kinds = 2 * used.labels + used.known
    return -used.distance, used.known, 1 / np.bincount(kinds)[kinds]


def _calibration(trials: Trials) -> Calibration:
    groups = len(np.unique(trials.groups[trials.known]))
    devices = len(np.unique(trials.labels[~trials.known]))
    scores, first, weights = _evidence(trials)
    return Calibration.fit(scores, first, Support(groups, devices or groups), weights)


def _scaled(rate: Rate, factor: float) -> Rate:
    """A fold that withholds devices has fewer classes to confuse than the model has."""
    return Rate(value=min(rate.value * factor, 1), low=rate.low, high=min(rate.high * factor, 1))
