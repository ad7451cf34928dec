"""A standard deviation that edges, stars and defects do not inflate."""

import numpy as np

QUIETEST = 0.5
"""The least noise assumed of a pixel, in grey levels: rounding alone leaves about this much."""

_SAMPLE = 1 << 15


def spread(values: np.ndarray, floor: float) -> np.ndarray:
    """The spread about zero along the last axis, and at least `floor`.

    A quantile alone would jump from one whole grey level to the next, so it only starts Huber's
    iteration. Both constants make the answer the standard deviation of Gaussian values.
    """
    squares = np.square(values, dtype=np.float32)
    quartile = squares.shape[-1] * 3 // 4
    variance = np.partition(squares, quartile)[..., quartile] / 1.3233
    for _ in range(3):
        limit = 4 * np.maximum(variance, floor**2)
        variance = np.minimum(squares, limit[..., None]).mean(axis=-1) / 0.9205
    return np.maximum(np.sqrt(variance), floor)


def overall_spread(plane: np.ndarray, floor: float) -> float:
    """The spread of a 2-D array, from rows taken evenly across it."""
    return float(spread(plane[:: 1 + plane.size // _SAMPLE].ravel(), floor))
