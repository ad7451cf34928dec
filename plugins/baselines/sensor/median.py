"""Median residuals by min/max networks, which the compiler turns into vector instructions.

Beyond the border, an image repeats its nearest pixel.
"""

import numpy as np
from numba import njit

COLUMN_REACH = 2
"""A column is compared with the median of itself and this many on each side."""


@njit(inline="always")
def _middle(a: int, b: int, c: int) -> int:
    return max(min(a, b), min(max(a, b), c))


@njit(cache=True, nogil=True)
def _median_row(image: np.ndarray, y: int, scratch: np.ndarray, out: np.ndarray) -> None:
    """Sort each column of three once; three neighbouring medians then share it."""
    height, width = image.shape
    above, row, below = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
    low, mid, high = scratch[0], scratch[1], scratch[2]
    for x in range(width):
        a, b, c = above[x], row[x], below[x]
        low[x + 1], mid[x + 1], high[x + 1] = min(a, b, c), _middle(a, b, c), max(a, b, c)
    for rank in range(3):
        scratch[rank, 0], scratch[rank, width + 1] = scratch[rank, 1], scratch[rank, width]
    for x in range(width):
        out[x] = _middle(
            max(low[x], low[x + 1], low[x + 2]),
            _middle(mid[x], mid[x + 1], mid[x + 2]),
            min(high[x], high[x + 1], high[x + 2]),
        )


@njit(cache=True, nogil=True)
def median_3x3(image: np.ndarray) -> np.ndarray:
    """The median of each pixel and its eight neighbours."""
    out, scratch = (
        np.empty(image.shape, image.dtype),
        np.empty((3, image.shape[1] + 2), image.dtype),
    )
    for y in range(len(image)):
        _median_row(image, y, scratch, out[y])
    return out


@njit(cache=True, nogil=True)
def add_residual(total: np.ndarray, image: np.ndarray, noise: float, limit: float) -> None:
    """Add (image - 3x3 median) / noise, clipped to the limit, to a `float32` total."""
    width = image.shape[1]
    median, scratch = np.empty(width, image.dtype), np.empty((3, width + 2), image.dtype)
    scale, most = np.float32(1 / noise), np.float32(limit)
    for y in range(len(image)):
        _median_row(image, y, scratch, median)
        row, sums = image[y], total[y]
        for x in range(width):
            sums[x] += min(max((np.float32(row[x]) - np.float32(median[x])) * scale, -most), most)


@njit(cache=True, nogil=True)
def column_moments(image: np.ndarray, limit: float) -> np.ndarray:
    """Means down each column: the clipped residual from a 1x5 median, its square, the median."""
    height, width = image.shape
    sums, padded = np.zeros((3, width)), np.empty(width + 2 * COLUMN_REACH, image.dtype)
    residuals, squares, medians, median = sums[0], sums[1], sums[2], np.empty(width, image.dtype)
    for y in range(height):
        row = image[y]
        padded[:COLUMN_REACH], padded[width + COLUMN_REACH :] = row[0], row[width - 1]
        for x in range(width):
            padded[x + COLUMN_REACH] = row[x]
        for x in range(width):
            a, b, c, d = padded[x], padded[x + 1], padded[x + 3], padded[x + 4]
            median[x] = _middle(max(min(a, b), min(c, d)), row[x], min(max(a, b), max(c, d)))
        for x in range(width):
            residual = min(max(np.float64(row[x]) - np.float64(median[x]), -limit), limit)
            residuals[x] += residual
            squares[x] += residual * residual
            medians[x] += median[x]
    return sums / height
