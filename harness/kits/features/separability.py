"""A class-separability trace, kept current by rank-one steps as features come and go."""

import numpy as np
from numba import njit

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
        self.value += _sweep(self._total, self._means, feature)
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


@njit(cache=True, nogil=True, fastmath={"contract"})
def _sweep(total: np.ndarray, means: np.ndarray, k: int) -> float:
    """The symmetric sweep on pivot `k`, or its reverse. Only the lower triangle is kept."""
    size, pivot, change = len(total), total[k, k], _change(total, means, k)
    column = np.empty(size)
    for i in range(size):
        column[i] = total[max(i, k), min(i, k)]
    for i in range(size):
        factor = column[i] / pivot
        for j in range(i + 1):
            total[i, j] -= factor * column[j]
    for label in range(len(means)):
        mean = means[label, k]
        for j in range(size):
            means[label, j] -= mean / pivot * column[j]
        means[label, k] = mean / abs(pivot)
    for i in range(size):
        total[max(i, k), min(i, k)] = column[i] / abs(pivot)
    total[k, k] = -1 / pivot
    return change
