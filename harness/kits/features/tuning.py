"""Choose C and gamma on inner folds."""

from functools import partial

import numpy as np

from harness.kits.features.inner import InnerFolds
from harness.kits.features.kernel import rbf_of, scale_gamma, squared_distances
from harness.kits.features.one_vs_one import OneVsOne
from harness.kits.features.svm import DEFAULT_C

COSTS = (1.0, DEFAULT_C, 100.0, 1000.0)
GAMMA_FACTORS = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
"""Multiples of `scale`."""


def gammas(features: int) -> list[float]:
    return [factor * scale_gamma(features) for factor in GAMMA_FACTORS]


def tune(
    x: np.ndarray, labels: np.ndarray, images: np.ndarray, folds: InnerFolds
) -> tuple[float, float]:
    """The (C, gamma) whose gain over the default, less one standard error, is largest."""
    right = predict_grid(x, labels, folds) == labels[folds.checked, None, None]
    default = COSTS.index(DEFAULT_C), GAMMA_FACTORS.index(1.0)
    change = right.astype(np.float64) - right[:, default[0], default[1], None, None]
    # Patches of one image are right or wrong together, so the image is the unit of noise.
    names, image = np.unique(images[folds.checked], return_inverse=True)
    gains = np.zeros((len(names), *right.shape[1:]))
    np.add.at(gains, image, change * folds.shares(labels)[:, None, None])
    merit = gains.sum(axis=0) - np.sqrt(np.square(gains).sum(axis=0))
    c, g = np.indices(merit.shape)
    merit -= 1e-9 * (abs(c - default[0]) + abs(g - default[1]))
    best = int(merit.argmax())
    return COSTS[c.flat[best]], gammas(x.shape[1])[g.flat[best]]


def predict_grid(x: np.ndarray, labels: np.ndarray, folds: InnerFolds) -> np.ndarray:
    """Labels for the checked rows, shaped (rows, C, gamma). One distance matrix serves all."""
    rows = np.unique(np.concatenate([part for split in folds.splits for part in split]))
    distances = squared_distances(x[rows])
    predictions = []
    for fit, check in folds.splits:
        classes, counts = np.unique(labels[fit], return_counts=True)
        at = np.searchsorted(rows, np.concatenate([fit, check]))
        to_fit = distances[at].take(at[: len(fit)], axis=1)
        kernel, winners = np.empty_like(to_fit), []
        for gamma in gammas(x.shape[1]):
            rbf_of(to_fit, gamma, out=kernel)
            svms = OneVsOne.solve(partial(_blocks, kernel), counts, COSTS)
            winners.append(svms.scores(kernel[len(fit) :]).argmax(axis=2))
        predictions.append(classes[np.stack(winners, axis=2)])
    return np.concatenate(predictions)


def _blocks(kernel: np.ndarray, first: slice, second: slice) -> np.ndarray:
    cut = first.stop - first.start
    both = np.empty((cut + second.stop - second.start,) * 2, np.float32)
    both[:cut, :cut], both[:cut, cut:] = kernel[first, first], kernel[first, second]
    both[cut:, :cut], both[cut:, cut:] = kernel[second, first], kernel[second, second]
    return both
