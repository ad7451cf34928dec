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
    order, steps, subsets = (
        np.arange(train.classes),
        np.log(train.classes),
        train.classes * np.log(2),
    )
    if train.ordered:
        return _likeliest(train, excess, likelihood, order[:, None], steps)[0], order
    levels = np.array([excess[train.labels == label].mean(axis=0) for label in order])
    own_ranks = levels.argsort(axis=0).argsort(axis=0)
    free, free_fit = _likeliest(train, excess, likelihood, own_ranks, subsets)
    order = np.lexsort((levels.sum(axis=1), free.sum(axis=1)))
    nested, nested_fit = _likeliest(train, excess, likelihood, order.argsort()[:, None], steps)
    # Different devices do not inherit each other's defects. A defect may leave the common order
    # when that pays for its choice among all subsets of the classes.
    return np.where(free_fit - nested_fit > subsets, free, nested), order


def masked_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean over images, or zero where there are none."""
    return (values * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)


def _likeliest(
    train: harness.Training,
    excess: np.ndarray,
    likelihood: Likelihood,
    ranks: np.ndarray,
    choices: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Try each rank as the onset. Rank 0 means that the defect was always there.

    `choices` is the logarithm of how many splits each defect's ranks could have offered.
    """
    image_ranks = np.broadcast_to(ranks[train.labels], excess.shape)
    # About the largest t that so many tries give by chance, and one more for small samples.
    threshold = np.sqrt(2 * (np.log(max(excess.shape[1], 1)) + choices)) + 1
    fits = [likelihood(image_ranks >= 0)]
    for onset in range(1, train.classes):
        after = image_ranks >= onset
        fit = likelihood(after) + likelihood(~after)
        fits.append(np.where(_appears(excess, after, threshold), fit, -np.inf))
    return ranks >= np.argmax(fits, axis=0), np.max(fits, axis=0)


def _appears(excess: np.ndarray, after: np.ndarray, threshold: float) -> np.ndarray:
    """Whether a defect at least doubles, and by more than it varies within either side.

    A warm pixel comes and goes with the exposure, and must not be given an onset for that.
    """
    low, high = masked_mean(excess, ~after), masked_mean(excess, after)
    variance = np.maximum(np.where(after, excess - high, excess - low).var(axis=0), 1)
    error = np.sqrt(variance * (1 / after.sum(axis=0) + 1 / (~after).sum(axis=0)))
    return (high > 2 * low) & (high - low > threshold * error)
