"""What an adaptive Wiener filter removes, over eight windows."""

import numba
import numpy as np

from .filtering import Piece, pieces
from .residuals import STATISTICS, residual_statistics

WINDOWS = ((3, 3), (5, 5), (7, 7), (9, 9), (1, 3), (3, 1), (1, 7), (7, 1))
"""(rows, columns). The thin ones tell the scan direction from the other."""
NAMES = [f"{rows}x{columns}_{name}" for rows, columns in WINDOWS for name in STATISTICS]

_MARGIN = 4


def wiener(patches: np.ndarray) -> np.ndarray:
    """Eight statistics of the patch minus each filtered one."""
    # The noise power is the mean local variance of the whole patch, so it takes a pass of its own.
    noise = np.zeros((len(patches), len(WINDOWS)))
    for piece in pieces(patches, _MARGIN):
        _filter(piece.pixels, noise[piece.patches], True)
    noise /= patches[0].size

    def residuals(piece: Piece) -> np.ndarray:
        return _filter(piece.pixels, noise[piece.patches], False)

    return residual_statistics(patches, len(WINDOWS), _MARGIN, residuals).reshape(len(patches), -1)


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
def _filter(pixels: np.ndarray, noise: np.ndarray, measure: bool) -> np.ndarray:
    """The residuals; or, to `measure`, add the local variances to `noise` and leave them unset."""
    count, _, rows, columns = pixels.shape
    height, width = rows - 2 * _MARGIN, columns - 2 * _MARGIN
    out = np.empty((count, len(WINDOWS), height, width), np.float32)
    stride = columns + 1
    sums, squares = np.zeros((rows + 1) * stride), np.zeros((rows + 1) * stride)
    length = (height - 1) * stride + width
    means, variances = np.empty(length), np.empty(length)
    for n in range(count):
        _integrate(pixels[n, 0], sums, squares)
        for k in range(len(WINDOWS)):
            high, wide = WINDOWS[k]
            corner = (_MARGIN - high // 2) * stride + _MARGIN - wide // 2
            _box_means(sums[corner:], high, wide, stride, means)
            _box_means(squares[corner:], high, wide, stride, variances)
            power, total = max(noise[n, k], 1e-30), 0.0
            for y in range(height):
                mean, square = means[y * stride :], variances[y * stride :]
                if measure:
                    for x in range(width):
                        total += square[x] - mean[x] * mean[x]
                else:
                    row, target = pixels[n, 0, y + _MARGIN, _MARGIN:], out[n, k, y]
                    for x in range(width):
                        variance = square[x] - mean[x] * mean[x]
                        target[x] = (row[x] - mean[x]) * power / max(variance, power)
            noise[n, k] += total
    return out


@numba.njit(cache=True, nogil=True)
def _integrate(pixels: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    """Flat integral images of the pixels and their squares, led by a row and column of zeros."""
    stride = pixels.shape[1] + 1
    for y in range(len(pixels)):
        at = y * stride + 1
        sums_above, sums_here = sums[at:], sums[at + stride :]
        squares_above, squares_here = squares[at:], squares[at + stride :]
        run = square_run = 0.0
        for x in range(stride - 1):
            value = np.float64(pixels[y, x])
            run += value
            square_run += value * value
            sums_here[x], squares_here[x] = sums_above[x] + run, squares_above[x] + square_run


@numba.njit(cache=True, nogil=True)
def _box_means(integral: np.ndarray, high: int, wide: int, stride: int, out: np.ndarray) -> None:
    right, below, both = (
        integral[wide:],
        integral[high * stride :],
        integral[high * stride + wide :],
    )
    share = 1 / (high * wide)
    for i in range(len(out)):
        out[i] = ((both[i] - below[i]) - (right[i] - integral[i])) * share
