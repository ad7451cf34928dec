"""The RBF kernel, in the precision of its input."""

import numpy as np


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between every row of `a` and every row of `b`."""
    result = a @ b.T
    result *= -2
    result += np.einsum("ij,ij->i", a, a)[:, None]
    result += np.einsum("ij,ij->i", b, b)
    if a is b:
        np.fill_diagonal(result, 0)
    return result


def rbf_of(distances: np.ndarray, gamma: float, out: np.ndarray | None = None) -> np.ndarray:
    """The kernel for squared distances."""
    exponent = np.multiply(distances, -float(gamma), out=out)
    # Rounding can make a distance negative, and subnormal numbers are slow on many CPUs.
    return np.exp(np.clip(exponent, -50, 0, out=exponent), out=exponent)


def rbf(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    """The kernel between every row of `a` and every row of `b`."""
    distances = squared_distances(a, b)
    return rbf_of(distances, gamma, out=distances)


def scale_gamma(features: int) -> float:
    """What scikit-learn calls `scale`, for standardised features."""
    return 1 / max(features, 1)
