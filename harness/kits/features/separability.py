"""A class-separability trace, kept current by rank-one steps as features come and go."""

import numpy as np
from numba import njit

from harness.kits.features.sweep import sweep

RIDGE = 0.01
"""Added to each standardised feature's variance, so that collinear features do no harm."""


def scatter(x: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The regularised total scatter T, and class means M with between-class scatter M'M.

    Every class weighs the same.
    """
    classes = np.unique(labels)
    means = np.array([x[labels == label].mean(axis=0, dtype=np.float64) for label in classes])
    centre, total = means.mean(axis=0), RIDGE * np.eye(x.shape[1])
    for label in classes:
        centred = x[labels == label] - centre
        total += centred.T @ centred / (len(centred) * len(classes))
    return total, (means - centre) / np.sqrt(len(classes))


class Trace:
    """trace(inv(T) M'M) over the chosen features, which start as none.

    Sweeping a feature in or out costs features^2, and prices every possible next step at once.
    """

    def __init__(self, total: np.ndarray, means: np.ndarray) -> None:
        self._total, self._means = total.copy(), means.copy()
        self.chosen = np.zeros(len(total), bool)
        self.value = 0.0

    def best(self, add: bool, barred: int = -1) -> tuple[int, float]:
        feature, change = _best(self._total, self._means, self.chosen, add, barred)
        return feature, self.value + change

    def flip(self, feature: int) -> None:
        self.value += _change(self._total, self._means, feature)
        sweep(self._total, self._means, feature)
        self.chosen[feature] ^= True


@njit(cache=True, nogil=True)
def _change(total: np.ndarray, means: np.ndarray, feature: int) -> float:
    """A chosen feature's pivot is negative, so one formula prices adding and removing."""
    square = 0.0
    for label in range(len(means)):
        square += means[label, feature] * means[label, feature]
    return square / total[feature, feature]


@njit(cache=True, nogil=True)
def _best(
    total: np.ndarray, means: np.ndarray, chosen: np.ndarray, add: bool, barred: int
) -> tuple[int, float]:
    best, most = -1, -np.inf
    for feature in range(len(chosen)):
        if chosen[feature] != add and feature != barred:
            change = _change(total, means, feature)
            if change > most:
                best, most = feature, change
    return best, most
