"""The SVM for large sets: a Nystroem kernel approximation, fitted to every sample.

An exact SVM on a subsample finds the samples that lie near each boundary. Those become the
landmarks of a pair of classes, and Newton's method then minimises the squared hinge loss of all the
pair's samples over them.
"""

from math import isqrt
from typing import Any

import numpy as np

from harness.kits.features import svm
from harness.kits.features.inner import subsample
from harness.kits.features.kernel import rbf
from harness.kits.features.one_vs_one import OneVsOne, pairs, signed_weights, spans

MOST_EXACT = 30_000
MOST_EXACT_IN_A_PAIR = 10_000
CANDIDATES = 12_000
MOST_CANDIDATES_OF_A_CLASS = 3000
DESIGN_NUMBERS = 1 << 27
"""The size of the (samples, landmarks) kernel of a pair of classes, at most."""
NEWTON_STEPS = 30
_ROWS = 4096


def needed(counts: np.ndarray) -> bool:
    """Whether classes of these sizes are too large for the exact SVM."""
    return bool(counts.sum() > MOST_EXACT or np.sort(counts)[-2:].sum() > MOST_EXACT_IN_A_PAIR)


def landmarks(counts: np.ndarray) -> int:
    """The most for a pair of classes: fewer with more classes, so a sample costs the same."""
    by_memory = DESIGN_NUMBERS // int(np.sort(counts)[-2:].sum())
    return max(min(isqrt(1800**2 // (len(counts) - 1)), by_memory), 64)


def fit(
    x: np.ndarray, labels: np.ndarray, cost: float, gamma: float, rng: np.random.Generator
) -> dict[str, Any]:
    """The same kind of state as the exact SVM's."""
    counts = np.bincount(labels)
    chosen = subsample(labels, min(CANDIDATES // len(counts), MOST_CANDIDATES_OF_A_CLASS), rng)
    candidates = x[chosen]
    rough = svm.solve_exact(candidates, np.bincount(labels[chosen]), cost, gamma)
    svms, span = OneVsOne.empty(rough.counts, 1), spans(rough.counts)
    by_class = np.argsort(labels, kind="stable")
    for a, b, first, second in pairs(counts):
        pool = np.r_[span[a], span[b]]
        start = np.r_[rough.coef[span[a], 0, b], -rough.coef[span[b], 0, a]]
        order = np.lexsort((rng.random(len(pool)), start == 0))[: landmarks(counts)]
        basis, rows = pool[order], np.r_[by_class[first], by_class[second]]
        guess = np.zeros(len(order) + 1)
        if np.count_nonzero(start) <= len(order):  # Every support vector is a landmark.
            guess = np.append(start[order], rough.intercept[0, a, b])
        weights = cost * signed_weights(counts, a, b)
        solution = _solve_pair(x[rows], weights, candidates[basis], gamma, guess)
        ours = basis < span[a].stop
        svms.coef[basis, 0, np.where(ours, b, a)] = np.where(ours, 1, -1) * solution[:-1]
        svms.intercept[0, a, b], svms.intercept[0, b, a] = solution[-1], -solution[-1]
    return svm.pack(candidates, svms, gamma)


def _solve_pair(
    x: np.ndarray, weights: np.ndarray, basis: np.ndarray, gamma: float, solution: np.ndarray
) -> np.ndarray:
    """Minimise |f|^2 / 2 + sum(|weight| * hinge^2) over the landmarks' weights and an intercept."""
    from scipy.linalg import cho_factor, cho_solve

    size, signs, costs = len(basis), np.sign(weights), 2 * np.abs(weights)
    design = np.ones((len(x), size + 1), np.float32)
    for at in range(0, len(x), _ROWS):
        design[at : at + _ROWS, :size] = rbf(x[at : at + _ROWS], basis, gamma)
    exact = basis.astype(np.float64)
    # Landmarks may coincide, and a little ridge keeps the system definite.
    penalty = np.pad(rbf(exact, exact, gamma), (0, 1)) + np.eye(size + 1) * 1e-10 * costs.sum()
    hessian, target = penalty.copy(), np.zeros(size + 1)
    inside, output = np.zeros(len(x), bool), design @ solution.astype(np.float32)
    for step in range(NEWTON_STEPS):
        now = signs * output < 1
        if step and np.count_nonzero(now != inside) <= np.count_nonzero(now) // 200:
            break
        for sense, changed in (1, now & ~inside), (-1, inside & ~now):
            rows = np.flatnonzero(changed)
            for at in range(0, len(rows), _ROWS):
                some = rows[at : at + _ROWS]
                root = np.sqrt(costs[some])
                scaled = design[some] * root[:, None]
                hessian += sense * (scaled.T @ scaled)
                target += sense * ((signs[some] * root) @ scaled)
        inside = now
        direction = cho_solve(cho_factor(hessian, check_finite=False), target) - solution
        change = design @ direction.astype(np.float32)
        pull = penalty @ direction
        length = _step_length(
            1 - signs * output, signs * change, costs, pull @ solution, pull @ direction
        )
        solution, output = solution + length * direction, output + length * change
    return solution


def _step_length(
    slack: np.ndarray, gain: np.ndarray, costs: np.ndarray, slope: float, curve: float
) -> float:
    """The best step along a direction: a full Newton step can overshoot and cycle."""
    length = 1.0
    for _ in range(8):
        left = slack - length * gain
        pressed = costs * gain * (left > 0)
        length -= (slope + length * curve - pressed @ left) / (curve + pressed @ gain + 1e-300)
    return length
