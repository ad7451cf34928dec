"""A class-separability trace, kept current by rank-one steps as features come and go."""

import numpy as np
from numba import njit

from harness.kits.features.sweep import sweep

RIDGE = 0.01
"""Added to each standardised feature's variance, so that collinear features do no harm."""


def scatter(x: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The regularised total scatter T, class means M, and the penalty of a feature.

    M'M is the between-class scatter, and every class weighs the same. The penalty is twice what a
    feature of pure noise adds to the trace. Without it no removal would ever raise the criterion,
    and the floating forward search would never step back.
    """
    classes, counts = np.unique(labels, return_counts=True)
    means = np.array([x[labels == label].mean(axis=0, dtype=np.float64) for label in classes])
    centre, total = means.mean(axis=0), RIDGE * np.eye(x.shape[1])
    for label in classes:
        centred = x[labels == label] - centre
        total += centred.T @ centred / (len(centred) * len(classes))
    penalty = 2 * (1 - 1 / len(classes)) * float(np.mean(1 / counts))
    return total, (means - centre) / np.sqrt(len(classes)), penalty


class TraceCriterion:
    """trace(inv(T) M'M) over the chosen features, which start as none, less a penalty for each.

    Sweeping a feature in or out costs features^2, and gives the value of every next step at once.
    """

    def __init__(self, total: np.ndarray, means: np.ndarray, penalty: float) -> None:
        self._total, self._means, self._penalty = total.copy(), means.copy(), penalty
        self.chosen = np.zeros(len(total), bool)
        self.value = 0.0

    def best(self, add: bool, barred: int = -1) -> tuple[int, float]:
        feature, change = _best(self._total, self._means, self.chosen, add, barred)
        return feature, self.value + change + (-self._penalty if add else self._penalty)

    def flip(self, feature: int) -> None:
        self.value += _change(self._total, self._means, feature)
        self.value += self._penalty if self.chosen[feature] else -self._penalty
        sweep(self._total, self._means, feature)
        self.chosen[feature] ^= True


@njit(cache=True, nogil=True)
def _change(total: np.ndarray, means: np.ndarray, feature: int) -> float:
    """A chosen feature's pivot is negative, so one formula serves adding and removing."""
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
