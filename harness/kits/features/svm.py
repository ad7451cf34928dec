"""The class-weighted RBF SVM, with a fitted state of plain arrays."""

from typing import Any

import numpy as np

from harness.kits.features.kernel import rbf, rbf_of, squared_distances
from harness.kits.features.one_vs_one import OneVsOne

DEFAULT_C = 10.0
BLOCK = 1 << 21
"""About how many numbers scoring holds at once."""


def solve_exact(x: np.ndarray, counts: np.ndarray, cost: float, gamma: float) -> OneVsOne:
    """Solve for rows sorted by class, holding the kernel of one pair of classes at a time."""

    def kernel(first: slice, second: slice) -> np.ndarray:
        distances = squared_distances(np.concatenate([x[first], x[second]]))
        return rbf_of(distances, gamma, out=distances)

    return OneVsOne.solve(kernel, counts, [cost])


def fit_exact(x: np.ndarray, labels: np.ndarray, cost: float, gamma: float) -> dict[str, Any]:
    """Fit on standardised features, with labels from 0 of which each occurs."""
    x = x[np.argsort(labels, kind="stable")]
    return pack(x, solve_exact(x, np.bincount(labels), cost, gamma), gamma)


def pack(x: np.ndarray, svms: OneVsOne, gamma: float) -> dict[str, Any]:
    """The state to save: only the rows that carry weight."""
    used = svms.coef.any(axis=(1, 2))
    labels = np.repeat(np.arange(len(svms.counts)), svms.counts)
    return {
        "support": x[used],
        "counts": np.bincount(labels[used], minlength=len(svms.counts)),
        "coef": svms.coef[used],
        "intercept": svms.intercept,
        "gamma": float(gamma),
    }


def score(state: dict[str, Any], x: np.ndarray) -> np.ndarray:
    """(samples, classes) scores. In float64, so that the batch leaves no mark on a row."""
    svms = OneVsOne(state["counts"], state["coef"], state["intercept"])
    support, classes = state["support"].astype(np.float64), len(svms.counts)
    scores = np.empty((len(x), classes))
    step = max(1, BLOCK // max(len(support), classes**2))
    for start in range(0, len(x), step):
        rows = slice(start, start + step)
        kernel = rbf(x[rows].astype(np.float64), support, state["gamma"])
        scores[rows] = svms.scores(kernel)[:, 0]
    # Bounded, so that one unusual patch cannot outweigh the rest of its image.
    return np.tanh(scores)
