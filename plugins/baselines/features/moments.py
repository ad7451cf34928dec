"""Statistics from sums of powers, which can be gathered piece by piece."""

import numpy as np

_FLAT = 1e-16
"""A variance below this, in squared 8-bit levels, is rounding."""


def describe(means: np.ndarray) -> dict[str, np.ndarray]:
    """Statistics from the means of x, x^2, x^3 and x^4, on the last axis. Flat data gives zeros."""
    first, second, third, fourth = np.moveaxis(means, -1, 0)
    square = first * first
    variance = second - square
    variance[variance < _FLAT] = 0
    std = np.sqrt(variance)
    return {
        "mean": first,
        "std": std,
        "skewness": ratio(third - first * (3 * second - 2 * square), variance * std),
        "kurtosis": ratio(
            fourth - 4 * first * third + square * (6 * second - 3 * square), variance**2
        ),
    }


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """A quotient that is 0 where it is undefined."""
    return np.divide(above, below, np.zeros(above.shape), where=below != 0)
