"""The sweep operator: the inverse of a matrix over a subset that changes one index at a time."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath={"contract"})
def sweep(matrix: np.ndarray, sides: np.ndarray, k: int) -> None:
    """Take index `k` into the subset, or out of it, in place.

    `matrix` is the lower triangle of a positive definite matrix. Over the subset it becomes minus
    the inverse, and each row of `sides` the solution for that right-hand side. Outside the subset,
    both hold what the subset leaves unexplained.
    """
    size, pivot = len(matrix), matrix[k, k]
    inverse, column = 1 / pivot, np.empty(size)
    for i in range(size):
        column[i] = matrix[max(i, k), min(i, k)]
    for i in range(size):
        factor = column[i] * inverse
        for j in range(i + 1):
            matrix[i, j] -= factor * column[j]
    for row in range(len(sides)):
        side = sides[row, k]
        for j in range(size):
            sides[row, j] -= side * inverse * column[j]
        sides[row, k] = side * abs(inverse)
    for i in range(size):
        matrix[max(i, k), min(i, k)] = column[i] * abs(inverse)
    matrix[k, k] = -inverse
