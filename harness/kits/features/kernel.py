"""The RBF kernel."""

import numpy as np

FEW_FEATURES = 32
_ROWS = 64


def squared_distances(x: np.ndarray) -> np.ndarray:
    """Between all rows of `x`: float32, and symmetric, as the solver assumes."""
    # With few features, close neighbours decide the fit, and float32 products would blur them.
    few = x.shape[1] <= FEW_FEATURES
    x = x.astype(np.float64 if few else np.float32, copy=False)
    result = np.empty((len(x), len(x)), np.float32) if few else x @ x.T
    norms = np.einsum("ij,ij->i", x, x)
    for at in range(0, len(x), _ROWS):
        rows = slice(at, at + _ROWS)
        result[rows] = norms[rows, None] + norms - 2 * (x[rows] @ x.T if few else result[rows])
    np.fill_diagonal(result, 0)
    return result


def rbf_of(distances: np.ndarray, gamma: float, out: np.ndarray | None = None) -> np.ndarray:
    """The kernel for squared distances."""
    exponent = np.multiply(distances, -float(gamma), out=out)
    # Rounding can make a distance negative, and subnormal numbers are slow on many CPUs.
    return np.exp(np.clip(exponent, -50, 0, out=exponent), out=exponent)


def rbf(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    """The kernel between every row of `a` and every row of `b`, in their precision."""
    distances = a @ b.T
    distances *= -2
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return rbf_of(distances, gamma, out=distances)


def scale_gamma(features: int) -> float:
    """What scikit-learn calls `scale`, for standardised features."""
    return 1 / max(features, 1)
