"""One-vs-one classification: a two-class SVM for each pair of classes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from harness.kits.features import smo


def pairs(counts: np.ndarray) -> Iterator[tuple[int, int, slice, slice]]:
    """Each pair of classes with its rows, for samples that are sorted by class."""
    for (a, first), (b, second) in combinations(enumerate(spans(counts)), 2):
        yield a, b, first, second


def spans(counts: np.ndarray) -> list[slice]:
    """The rows of each class."""
    ends = np.cumsum(counts).tolist()
    return [slice(end - count, end) for end, count in zip(ends, counts.tolist(), strict=True)]


def signed_weights(counts: np.ndarray, a: int, b: int) -> np.ndarray:
    """Class-balanced weights for the samples of two classes: positive for `a`, negative for `b`."""
    share = counts.sum() / len(counts)
    return np.repeat([share / counts[a], -share / counts[b]], [counts[a], counts[b]])


@dataclass(frozen=True)
class OneVsOne:
    """The solutions over samples sorted by class, for one or more values of C."""

    counts: np.ndarray
    """Samples in each class."""
    coef: np.ndarray
    """(samples, costs, other class): a sample's weight in favour of its own class."""
    intercept: np.ndarray
    """(costs, class, other class)."""

    @classmethod
    def empty(cls, counts: np.ndarray, costs: int) -> Self:
        k = len(counts)
        return cls(counts, np.zeros((counts.sum(), costs, k)), np.zeros((costs, k, k)))

    @classmethod
    def solve(
        cls,
        kernel: Callable[[slice, slice], np.ndarray],
        counts: np.ndarray,
        costs: Sequence[float],
    ) -> Self:
        """Solve the SVM of each pair of classes, given the square `kernel` over their rows."""
        svms, path = cls.empty(counts, len(costs)), np.array(costs, np.float64)
        for a, b, first, second in pairs(counts):
            coef, intercept = smo.solve(kernel(first, second), signed_weights(counts, a, b), path)
            svms.coef[first, :, b] = coef[:, : counts[a]].T
            svms.coef[second, :, a] = -coef[:, counts[a] :].T
            svms.intercept[:, a, b], svms.intercept[:, b, a] = intercept, -intercept
        return svms

    def margins(self, kernel: np.ndarray) -> np.ndarray:
        """(rows, costs, class, other class) from the kernel between new rows and the samples."""
        _, costs, k = self.coef.shape
        coef = self.coef.reshape(-1, costs * k).astype(kernel.dtype, copy=False)
        support = np.empty((len(kernel), costs, k, k), kernel.dtype)
        for label, rows in enumerate(spans(self.counts)):
            support[:, :, label] = (kernel[:, rows] @ coef[rows]).reshape(-1, costs, k)
        return support - support.swapaxes(2, 3) + self.intercept

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        """(rows, costs, class): each class's margin against the strongest other class."""
        margins = self.margins(kernel)
        own = np.arange(len(self.counts))
        # Margins are antisymmetric, but NumPy reduces a short last axis slowly.
        margins[:, :, own, own] = -np.inf
        return -margins.max(axis=2)
