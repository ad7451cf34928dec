"""The two-class SVM on a precomputed kernel, by sequential minimal optimisation.

This is LIBSVM's problem, choice of pairs and stopping rule. It is compiled here because tuning
solves a thousand small problems a fold: each C starts from the last one's solution, and the inner
loops have no branches, so they vectorise.

`coef` is a sample's multiplier times its sign, held between `low` and `high`; `slope` is its sign
minus the kernel's product with `coef`. The kernel's diagonal is taken to be 1.
"""

import numpy as np
from numba import njit

from harness.kits.features.newton import newton_step, set_coefficients

TOLERANCE = 1e-3
MOST_ROUNDS = 100_000
MOST_IN_A_NEWTON_STEP = 1500
_INDEX = (1 << 20) - 1
_NO_INDEX = -(1 << 63)


@njit(inline="always")
def _ranked(value: float, index: int) -> int:
    """An integer that sorts like `value` and ends in `index`, since argmax does not vectorise."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & ~_NO_INDEX)) & ~_INDEX) | index  # type: ignore[return-value]


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _iterate(
    kernel: np.ndarray,
    coef: np.ndarray,
    slope: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    steps: int,
) -> bool:
    """Improve `coef` and `slope` in place by at most `steps` iterations. True once optimal."""
    i, j, move = 0, 0, 0.0
    for step in range(steps + 1):
        top = _NO_INDEX
        for t in range(len(coef)):
            value = slope[t] - move * (np.float64(kernel[i, t]) - np.float64(kernel[j, t]))
            slope[t] = value
            top = max(top, _ranked(value, t) if coef[t] < high[t] else _NO_INDEX)
        if top == _NO_INDEX:
            return True
        if step == steps:
            break
        i = top & _INDEX
        steepest, best, widest = slope[i], 0, 0
        for t in range(len(coef)):
            gap = steepest - slope[t]
            gap = gap if (coef[t] > low[t]) & (gap > 0) else 0.0
            widest = max(widest, _ranked(gap, t))
            best = max(best, _ranked(gap * gap / (1.0 + 1e-12 - kernel[i, t]), t))
        if widest < _ranked(TOLERANCE, 0):
            return True
        j = best & _INDEX
        room_i, room_j = high[i] - coef[i], coef[j] - low[j]
        move = min((steepest - slope[j]) / (2.0 + 2e-12 - 2.0 * kernel[i, j]), room_i, room_j)
        coef[i] = high[i] if move == room_i else coef[i] + move
        coef[j] = low[j] if move == room_j else coef[j] - move
    return False


@njit(cache=True, nogil=True)
def _slope_limits(
    coef: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[float, float, float]:
    """The highest slope that can rise, the lowest that can fall, and the intercept."""
    highest, lowest, total, free = -np.inf, np.inf, 0.0, 0
    for t in range(len(coef)):
        if coef[t] < high[t]:
            highest = max(highest, slope[t])
        if coef[t] > low[t]:
            lowest = min(lowest, slope[t])
        if low[t] < coef[t] < high[t]:
            total += slope[t]
            free += 1
    return highest, lowest, total / free if free else (highest + lowest) / 2


@njit(cache=True, nogil=True, fastmath={"contract"})
def _iterate_shrunk(
    kernel: np.ndarray, coef: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray
) -> int:
    """Shrinking: SMO on a copy without the samples that stay at a bound. Returns its work."""
    highest, lowest, _ = _slope_limits(coef, slope, low, high)
    rows, size = np.empty(len(coef), np.uint32), 0
    for t in range(len(coef)):
        if (coef[t] < high[t] and slope[t] >= lowest) or (coef[t] > low[t] and slope[t] <= highest):
            rows[size] = t
            size += 1
    if size < 2 or 2 * size > len(coef):
        return 0
    part, state = np.empty((size, size), np.float32), np.empty((4, size))
    for a in range(size):
        t = rows[a]
        state[0, a], state[1, a], state[2, a], state[3, a] = coef[t], slope[t], low[t], high[t]
        for b in range(size):
            part[a, b] = kernel[t, rows[b]]
    _iterate(part, state[0], state[1], state[2], state[3], 2 * size)
    set_coefficients(kernel, coef, slope, rows, state[0])
    return 2 * size * size


@njit(cache=True, nogil=True)
def _optimise(
    kernel: np.ndarray, coef: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Run SMO until optimal. A Newton step follows whenever SMO has cost about as much as one."""
    iterations, work = 20 + len(coef) // 8, 0
    for _ in range(MOST_ROUNDS):
        if _iterate(kernel, coef, slope, low, high, iterations):
            return
        work += iterations * len(coef) + _iterate_shrunk(kernel, coef, slope, low, high)
        free = 0
        for t in range(len(coef)):
            free += low[t] < coef[t] < high[t]
        if free <= MOST_IN_A_NEWTON_STEP and work > free * free * (20 + free // 6):
            newton_step(kernel, coef, slope, low, high)
            work = 0
    raise ArithmeticError("the SVM did not converge; set tune=false, or check the features")


@njit(cache=True, nogil=True)
def solve(
    kernel: np.ndarray, weights: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (costs, samples) and intercepts for each of the rising `costs`.

    `kernel` is float32, at most 1. A weight's sign is the sample's class, and its size scales C.
    """
    n = len(weights)
    coefs, intercepts = np.empty((len(costs), n)), np.empty(len(costs))
    coef, slope, low, high, sign = np.zeros(n), np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for t in range(n):
        sign[t] = slope[t] = 1.0 if weights[t] > 0 else -1.0
    for c in range(len(costs)):
        # The last solution and its scaling to the new bounds are both feasible: take the better.
        ratio, linear, square = costs[c] / costs[max(c - 1, 0)], 0.0, 0.0
        for t in range(n):
            linear += coef[t] * sign[t]
            square += coef[t] * (sign[t] - slope[t])
        rescale = 2 * linear > (ratio + 1) * square
        for t in range(n):
            bound = costs[c] * weights[t]
            if rescale:
                at_bound = coef[t] == low[t] + high[t]
                coef[t] = bound if at_bound else coef[t] * ratio
                slope[t] = sign[t] - ratio * (sign[t] - slope[t])
            low[t], high[t] = min(bound, 0.0), max(bound, 0.0)
        _optimise(kernel, coef, slope, low, high)
        for t in range(n):
            coefs[c, t] = coef[t]
        intercepts[c] = _slope_limits(coef, slope, low, high)[2]
    return coefs, intercepts
