"""The 22 grey-level co-occurrence features of printer identification."""

import numpy as np

from .cooccurrence import ANGLES, matrices, statistics
from .levels import level_counts, otsu, to_levels

_OF_MATRIX = {
    "row_mean": "row_mean",
    "column_mean": "column_mean",
    "row_variance": "row_variance",
    "column_variance": "column_variance",
    "energy": "energy",
    "hxy1": "hxy",
    "hxy2": "hxy",
    "entropy": "entropy",
    "max_probability": "max_probability",
    "correlation": "correlation",
    "diagonal_correlation": "diagonal_correlation",
    "difference_energy": "difference_energy",
    "difference_entropy": "difference_entropy",
    "inertia": "inertia",
    "homogeneity": "homogeneity",
    "sum_energy": "sum_energy",
    "sum_entropy": "sum_entropy",
    "sum_variance": "sum_variance",
    "cluster_shade": "sum_third",
    "cluster_prominence": "sum_fourth",
}
_OF_PIXELS = ["pixel_variance", "pixel_entropy"]

NAMES = [*_OF_MATRIX, *_OF_PIXELS]
NAMES_BY_ANGLE = [f"{name}_{angle}" for name in _OF_MATRIX for angle in ANGLES] + _OF_PIXELS


def glcm(patches: np.ndarray, ink: bool = False, by_angle: bool = False) -> np.ndarray:
    """Averaged over four angles, or `by_angle`. `ink` keeps the darker of Otsu's two classes."""
    levels = to_levels(patches)
    counts = level_counts(levels)
    below = otsu(counts, 1)[:, 1] if ink else np.full(len(levels), 256)
    chunks = (statistics(chunk) for chunk in matrices(levels, symmetric=False, below=below))
    table = np.concatenate([np.stack([of[k] for k in _OF_MATRIX.values()], 1) for of in chunks])
    of_matrix = table.reshape(len(table), -1) if by_angle else table.mean(axis=2)
    return np.column_stack([of_matrix, *_of_pixels(counts * (np.arange(256) < below[:, None]))])


def _of_pixels(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = counts / counts.sum(axis=1, keepdims=True)
    away = np.arange(256) - (shares * np.arange(256)).sum(axis=1, keepdims=True)
    bits = -np.log2(np.where(counts, shares, 1))
    return (shares * away**2).sum(axis=1), (shares * bits).sum(axis=1)
