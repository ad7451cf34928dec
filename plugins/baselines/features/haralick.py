"""Haralick's 14 features of 1973."""

import numba
import numpy as np

from .cooccurrence import Matrices, matrices, statistics
from .levels import to_levels
from .moments import ratio

_OF_MATRIX = {
    "angular_second_moment": "energy",
    "contrast": "inertia",
    "correlation": "correlation",
    "variance": "row_variance",
    "inverse_difference_moment": "homogeneity",
    "sum_average": "sum_mean",
    "sum_variance": "sum_variance",
    "sum_entropy": "sum_entropy",
    "entropy": "entropy",
    "difference_variance": "difference_variance",
    "difference_entropy": "difference_entropy",
}
NAMES = [*_OF_MATRIX, "information_1", "information_2", "maximal_correlation"]

_START = np.random.default_rng(0).uniform(-1, 1, 256)
_MOST_STEPS = 512
_SETTLED = 1e-8


def haralick(patches: np.ndarray) -> np.ndarray:
    """Of the symmetric matrices, averaged over four angles."""
    return np.concatenate(
        [_features(some) for some in matrices(to_levels(patches), symmetric=True)]
    )


def _features(counted: Matrices) -> np.ndarray:
    of = statistics(counted)
    shared = (of["hxy"] - of["entropy"]).clip(0)
    columns = [
        *(of[name] for name in _OF_MATRIX.values()),
        ratio(-shared, of["row_entropy"]),
        np.sqrt(-np.expm1(-2 * shared)),
        _maximal_correlations(*counted, _START).reshape(shared.shape),
    ]
    return np.stack(columns, axis=1).mean(axis=2)


@numba.njit(cache=True, nogil=True)
def _maximal_correlations(
    starts: np.ndarray, cells: np.ndarray, counts: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The root of the second eigenvalue of Haralick's Q.

    Q is similar to the square of S = p(i, j) / sqrt(p(i) p(j)), whose largest eigenvalue is 1
    with the eigenvector sqrt(p(i)). So this is the spectral radius of S without that vector.
    """
    out = np.zeros(len(starts) - 1)
    rows, columns = np.empty(32896, np.uint8), np.empty(32896, np.uint8)
    weights = np.empty(32896)
    for matrix in range(len(out)):
        known = np.zeros(256)
        size = 0
        for k in range(starts[matrix], starts[matrix + 1]):
            row, column = cells[k] >> 8, cells[k] & 255
            known[row] += counts[k]
            if row <= column:
                rows[size], columns[size] = row, column
                weights[size] = counts[k] * (0.5 if row == column else 1.0)
                size += 1
        total, used = 0.0, 0
        for level in range(256):
            total += known[level]
            used += known[level] > 0
            known[level] = np.sqrt(known[level])
        for k in range(size):
            weights[k] /= known[rows[k]] * known[columns[k]]
        for level in range(256):
            known[level] /= np.sqrt(total)
        if used > 1:
            out[matrix] = _lanczos(rows[:size], columns[:size], weights[:size], known, start)
    return out


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def _lanczos(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, known: np.ndarray, start: np.ndarray
) -> float:
    """The spectral radius, orthogonal to `known`, of a triangle plus its transpose."""
    vector, other = np.zeros(256), np.zeros(256)
    for i in range(256):
        other[i] = start[i] * (known[i] > 0)
    diagonal, beside = np.zeros(_MOST_STEPS), np.zeros(_MOST_STEPS)
    radius = alpha = 0.0
    for step in range(_MOST_STEPS):
        overlap = norm = 0.0
        for i in range(256):
            other[i] -= alpha * vector[i]
            overlap += other[i] * known[i]
        for i in range(256):
            other[i] -= overlap * known[i]
            norm += other[i] * other[i]
        exhausted = norm < 1e-20
        if exhausted or (step >= 8 and step % 4 == 0):
            if _within(diagonal[:step], beside, radius + _SETTLED):
                break
            radius = _radius(diagonal[:step], beside, radius)
            if exhausted:
                break
        beside[step] = norm
        beta = np.sqrt(norm)
        shrink = 1 / beta
        for i in range(256):
            vector[i], other[i] = other[i] * shrink, -beta * vector[i]
        for k in range(len(weights)):
            row, column, weight = rows[k], columns[k], weights[k]
            other[row] += weight * vector[column]
            other[column] += weight * vector[row]
        alpha = 0.0
        for i in range(256):
            alpha += other[i] * vector[i]
        diagonal[step] = alpha
    return radius


@numba.njit(cache=True, nogil=True)
def _radius(diagonal: np.ndarray, beside: np.ndarray, low: float) -> float:
    high = 1.0
    while high - low > _SETTLED / 4:
        middle = (low + high) / 2
        if _within(diagonal, beside, middle):
            high = middle
        else:
            low = middle
    return low


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _within(diagonal: np.ndarray, beside: np.ndarray, bound: float) -> bool:
    """Whether the leading minors of bound - T and bound + T are all positive.

    T is tridiagonal, and `beside` holds the squares of its side entries.
    """
    minus = plus = 1.0
    last_minus = last_plus = 0.0
    for k in range(len(diagonal)):
        minus, last_minus = (bound - diagonal[k]) * minus - beside[k] * last_minus, minus
        plus, last_plus = (bound + diagonal[k]) * plus - beside[k] * last_plus, plus
        if minus <= 0 or plus <= 0:
            return False
        if k % 32 == 31:  # Only the signs matter, and the minors would underflow.
            minus, last_minus, plus, last_plus = 1.0, last_minus / minus, 1.0, last_plus / plus
    return True
