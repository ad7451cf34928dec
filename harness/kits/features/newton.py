"""Newton steps for the SVM's solver, where SMO iterations converge slowly.

With few features and a large C the kernel is nearly singular, and SMO can need 100,000
iterations. Solving at once for all the coefficients between their bounds takes a few steps.
"""

import numpy as np
from numba import njit

from harness.kits.features.sweep import sweep

DAMPING = 1e-5
"""Keeps a float32 kernel definite. It shortens a step and leaves the optimum where it is."""


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def newton_step(
    kernel: np.ndarray, coef: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Move the free coefficients to their joint optimum, dropping each that meets a bound."""
    rows, size = np.empty(len(coef), np.uint32), 0
    for t in range(len(coef)):
        if low[t] < coef[t] < high[t]:
            rows[size] = t
            size += 1
    matrix, sides, new = np.empty((size, size)), np.empty((2, size)), np.empty(size)
    for a in range(size):
        sides[0, a], sides[1, a], new[a] = slope[rows[a]], 1.0, coef[rows[a]]
        for b in range(a + 1):
            matrix[a, b] = kernel[rows[a], rows[b]]
        matrix[a, a] += DAMPING
    direction, moving = np.empty(size), np.zeros(size)
    for a in range(size):
        # Rounding can still spoil a pivot, and then that coefficient stays as it is.
        if matrix[a, a] > DAMPING / 2:
            moving[a] = 1.0
            sweep(matrix, sides, a)
    for _ in range(size):
        pull, norm, count = 0.0, 0.0, 0.0
        for a in range(size):
            pull += moving[a] * sides[0, a]
            norm += moving[a] * sides[1, a]
            count += moving[a]
        if count < 2:
            break
        length, blocker = 1.0, -1
        for a in range(size):
            # Taking out a multiple of the second solution keeps the coefficients' sum at zero.
            direction[a] = moving[a] * (sides[0, a] - pull / norm * sides[1, a])
            room = (high[rows[a]] if direction[a] > 0 else low[rows[a]]) - new[a]
            if abs(room) < length * abs(direction[a]):
                length, blocker = room / direction[a], a
        for a in range(size):
            new[a] = min(max(new[a] + length * direction[a], low[rows[a]]), high[rows[a]])
            sides[0, a] -= length * direction[a]
        if blocker < 0:
            break
        new[blocker] = high[rows[blocker]] if direction[blocker] > 0 else low[rows[blocker]]
        moving[blocker] = 0.0
        sweep(matrix, sides, blocker)
    set_coefficients(kernel, coef, slope, rows, new)


@njit(cache=True, nogil=True, fastmath={"contract"})
def set_coefficients(
    kernel: np.ndarray, coef: np.ndarray, slope: np.ndarray, rows: np.ndarray, new: np.ndarray
) -> None:
    """Give the first of `rows` the `new` coefficients, and bring every slope up to date."""
    for a in range(len(new)):
        move = new[a] - coef[rows[a]]
        coef[rows[a]] = new[a]
        if move != 0:
            for t in range(len(coef)):
                slope[t] -= move * kernel[rows[a], t]
