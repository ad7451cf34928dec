"""When to name a class: thresholds from out-of-fold scores, and the error rates under them.

An image is named when its best class leads the runner-up by enough, and it lies near enough to
that class. The lead guards against confusing two known classes, and the distance against a device
that the model does not know.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from harness.analysis.casework.rates import basis_of, rate_of, ratios_of
from harness.analysis.inference import balanced_weights
from harness.core.records import Catalogue, Fold, Result
from harness.evaluation.decision import TIE, decide
from harness.evaluation.likelihood_ratio import Calibration, Support
from harness.evaluation.pairs import pair_weights
from harness.evaluation.twins import device_models
from harness.store.validation import Naming, Rate, Thresholds

WRONG_SHARE = 0.01
"""The lead must be so large that at most this share of the names is wrong."""
WRONG_COST = 10
"""Nor is it lowered where that gains fewer than this many names for each wrong one."""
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
    twin: np.ndarray
    """Whether it was trained on any device of the same model."""
    nearest: np.ndarray
    margin: np.ndarray
    distances: np.ndarray
    """From each class: infinite for a withheld one, and NaN where the folds hold no distances."""
    exposure: np.ndarray
    """Of the folds that know its class, the share that also know its strongest rival.

    The model knows every rival, so a confusion in validation counts as the inverse of this.
    """

    @classmethod
    def of(cls, folds: Sequence[Fold], catalogue: Catalogue) -> Self:
        parts = []
        numbers = sorted({(fold.repeat, fold.fold) for fold in folds})
        trained = np.array([np.isfinite(fold.scores[0]) for fold in folds], float)
        together = trained.T @ trained / np.maximum(trained.sum(axis=0), 1)[:, None]
        models = device_models(catalogue).indices
        for fold in folds:
            images, rows = fold.tested, np.arange(len(fold.tested))
            labels = catalogue.labels[images]
            others = fold.scores.copy()
            others[rows, labels] = -np.inf
            distances = fold.arrays.get("distances", np.full(fold.scores.shape, np.nan))
            parts.append(
                cls(
                    folds=np.full(len(images), numbers.index((fold.repeat, fold.fold))),
                    images=images,
                    labels=labels,
                    groups=catalogue.groups[images],
                    known=np.isfinite(fold.scores[rows, labels]),
                    twin=np.isin(models[labels], models[np.isfinite(fold.scores[0])]),
                    nearest=fold.scores.argmax(axis=1),
                    margin=margins(fold.scores),
                    distances=distances.astype(np.float64),
                    exposure=together[labels, others.argmax(axis=1)],
                )
            )
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def right(self) -> np.ndarray:
        return self.nearest == self.labels

    @property
    def distance(self) -> np.ndarray:
        """From the class that scored highest."""
        return self.distances[np.arange(len(self.nearest)), self.nearest]

    def where(self, kept: np.ndarray) -> Self:
        return type(self)(*(column[kept] for column in self))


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
    thresholds = _thresholds(trials)
    named, leading = np.zeros((2, len(trials.images)), bool)
    if thresholds.margin is not None:
        for number in np.unique(trials.folds):
            own = trials.folds == number
            related = np.isin(trials.groups, trials.groups[own])
            related |= ~trials.known & np.isin(trials.labels, trials.labels[own & ~trials.known])
            named[own], leading[own] = _judged(
                trials.where(own), _thresholds(trials.where(~related))
            )
    rates = _rates(trials, named, leading, unlike)
    # The model's own thresholds differ from the folds', so the intervals also span their rates.
    fitted = _rates(trials, *_judged(trials, thresholds), unlike)
    for name, rate in rates.items():
        low, high = min(rate.low, fitted[name].low), max(rate.high, fitted[name].high)
        rates[name] = Rate(value=rate.value, low=low, high=high)
    return Naming(
        basis=basis_of(result, trials.images),
        thresholds=thresholds,
        wrong=rates["wrong"],
        missed=rates["missed"],
        unknown_named=rates.get("unknown_named"),
        twin_named=rates.get("twin_named"),
        ratios=ratios_of(_calibration(trials), *_evidence(trials)),
    )


def _judged(trials: Trials, thresholds: Thresholds) -> tuple[np.ndarray, np.ndarray]:
    """Which are named, and which lead by enough whatever their distance."""
    lead_alone = thresholds.model_copy(update={"distance": None})
    return (
        is_named(thresholds, trials.margin, trials.distance),
        is_named(lead_alone, trials.margin, trials.distance),
    )


def _rates(
    trials: Trials, named: np.ndarray, leading: np.ndarray, unlike: np.ndarray
) -> dict[str, Rate]:
    known = trials.where(trials.known)
    given = named[trials.known] * (1 - unlike[known.images])

    def rate(events: np.ndarray, through_rival: np.ndarray) -> Rate:
        """With the events that the rivals would have added which a fold withheld."""
        seen = rate_of(events, known.labels, known.groups, folds=known.folds)
        weights = balanced_weights(known.labels, np.unique(known.folds, return_inverse=True)[1])
        added = weights @ (through_rival * (1 / known.exposure - 1))
        return Rate(value=min(seen.value + added, 1), low=seen.low, high=min(seen.high + added, 1))

    wrong = given * ~known.right
    rates = {"wrong": rate(wrong, wrong), "missed": rate(1 - given, ~leading[trials.known])}
    # No credit for `unlike`: a withheld device's own images were among those compared with.
    for name, kept in ("unknown_named", ~trials.known), ("twin_named", ~trials.known & trials.twin):
        if kept.any():
            labels = trials.labels[kept]
            rates[name] = rate_of(named[kept], labels, labels, trials.groups[kept])
    return rates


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
    leads = np.append(known.margin[order], 0)
    wrong = np.cumsum((~known.right / known.exposure)[order])
    counts = np.arange(1, len(order) + 1)
    reliable = np.flatnonzero((wrong <= WRONG_SHARE * counts) & (leads[:-1] > leads[1:]))
    if not reliable.size:
        return None
    last = reliable[(counts - WRONG_COST * wrong)[reliable].argmax()]
    named = known.where(order[: last + 1])
    if np.unique([named.labels, named.groups], axis=1).shape[1] < FEWEST_NAMED:
        return None
    # Halfway to the next lead, which is that of a mistake, or 0 if there was none.
    return float(leads[last : last + 2].mean())


def _evidence(trials: Trials) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores, whether each is under the first hypothesis, and weights that equalise the classes."""
    if trials.known.all():
        # Each image is evidence twice: for its best class, and against the runner-up.
        scores = np.concatenate([trials.margin, -trials.margin])
        first = np.concatenate([trials.right, ~trials.right])
        return scores, first, np.tile(1 / np.bincount(trials.labels)[trials.labels], 2)
    # An image of a known device counts for its own class, and one of a withheld device for each.
    own = trials.labels[:, None] == np.arange(trials.distances.shape[1])
    rows, classes = np.nonzero(own & trials.known[:, None] | _strangers(trials))
    weights = pair_weights(trials.labels[rows], classes)
    return -trials.distances[rows, classes], trials.known[rows], weights


def _strangers(trials: Trials) -> np.ndarray:
    """(trials, classes): true for an image of a withheld device and a class of its fold."""
    return ~trials.known[:, None] & np.isfinite(trials.distances)


def _calibration(trials: Trials) -> Calibration:
    """A false match is a property of two devices, so their pairs limit the ratio, as groups do."""
    same = different = len(np.unique(trials.groups[trials.known]))
    if not trials.known.all():
        rows, classes = np.nonzero(_strangers(trials))
        pairs = np.unique(np.sort([trials.labels[rows], classes], axis=0), axis=1).shape[1]
        different = min(pairs, len(np.unique(trials.groups[rows])))
    scores, first, weights = _evidence(trials)
    return Calibration.fit(scores, first, Support(same, different), weights)
