"""Decide in which classes each defect is active, and what order that implies."""

from collections.abc import Callable

import numpy as np

import harness

Likelihood = Callable[[np.ndarray], np.ndarray]
"""From a mask of (images, defects), each defect's log-likelihood if those images are alike."""


def date_defects(
    train: harness.Training, excess: np.ndarray, likelihood: Likelihood
) -> tuple[np.ndarray, np.ndarray]:
    """A mask of (classes, defects) that is true where active, and the classes, earliest first.

    `excess` is (images, defects), and signed so that an active defect is positive.
    """
    order = np.arange(train.classes)
    if train.ordered:
        return _likeliest(train, excess, likelihood, order[:, None])[0], order
    levels = np.array([excess[train.labels == label].mean(axis=0) for label in order])
    own_ranks = levels.argsort(axis=0).argsort(axis=0)
    free, free_fit = _likeliest(train, excess, likelihood, own_ranks)
    order = np.lexsort((levels.sum(axis=1), free.sum(axis=1)))
    nested, nested_fit = _likeliest(train, excess, likelihood, order.argsort()[:, None])
    # Different devices do not inherit each other's defects. A defect may leave the common order
    # when that pays for its choice among all subsets of the classes.
    return np.where(free_fit - nested_fit > train.classes * np.log(2), free, nested), order


def masked_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean over images, or zero where there are none."""
    return (values * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)


def _likeliest(
    train: harness.Training, excess: np.ndarray, likelihood: Likelihood, ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Try each rank as the onset. Rank 0 means that the defect was always there."""
    image_ranks = np.broadcast_to(ranks[train.labels], excess.shape)
    penalty = 1.5 * np.log(len(excess))  # Schwarz's, for three more parameters
    fits = [likelihood(image_ranks >= 0)]
    for onset in range(1, train.classes):
        after = image_ranks >= onset
        # An old defect that only grows, as with a longer exposure, has no onset.
        appears = 2 * masked_mean(excess, ~after).clip(0) < masked_mean(excess, after)
        fits.append(np.where(appears, likelihood(after) + likelihood(~after) - penalty, -np.inf))
    return ranks >= np.argmax(fits, axis=0), np.max(fits, axis=0)
