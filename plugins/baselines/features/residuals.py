"""The statistics that are taken of a filter's residual."""

from collections.abc import Callable

import numba
import numpy as np

from .filtering import Piece, pieces
from .moments import describe, ratio

STATISTICS = (
    "std",
    "skewness",
    "kurtosis",
    "horizontal_correlation",
    "vertical_correlation",
    "row_banding",
    "column_banding",
    "mean_magnitude",
)


def residual_statistics(
    patches: np.ndarray, filters: int, margin: int, residuals: Callable[[Piece], np.ndarray]
) -> np.ndarray:
    """(patches, filters, STATISTICS), where `residuals` gives (patches, filters, rows, columns)."""
    count, height, width = patches.shape
    sums = np.zeros((count, filters, 9))
    columns = np.zeros((count, filters, width))
    above = np.zeros(columns.shape, np.float32)
    for piece in pieces(patches, margin):
        some = piece.patches
        _accumulate(residuals(piece), sums[some], columns[some], above[some])
    sums[..., 8] = np.square(columns).sum(axis=2)
    pixels = height * width
    terms = [*[pixels] * 5, pixels - height, pixels - width, pixels * width, pixels * height]
    means = sums / terms
    of = describe(means[..., :4])
    of["mean_magnitude"] = means[..., 4]
    for k, name in enumerate(STATISTICS[3:7], start=5):
        of[name] = ratio(means[..., k] - of["mean"] ** 2, of["std"] ** 2)
    return np.stack([of[name] for name in STATISTICS], axis=2)


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def _accumulate(
    residuals: np.ndarray, sums: np.ndarray, columns: np.ndarray, above: np.ndarray
) -> None:
    """Add to the sums of r to r^4, |r|, products of neighbours, and squared row totals."""
    count, filters, height, width = residuals.shape
    for n in range(count):
        for k in range(filters):
            plane, its, totals = residuals[n, k], sums[n, k], columns[n, k]
            flat = plane.ravel()
            first = second = third = fourth = magnitude = 0.0
            for i in range(len(flat)):
                r = np.float64(flat[i])
                square = r * r
                first += r
                second += square
                third += square * r
                fourth += square * square
                magnitude += abs(r)
            its[0] += first
            its[1] += second
            its[2] += third
            its[3] += fourth
            its[4] += magnitude
            its[5] += _dot(flat, flat[1:])
            its[6] += _dot(flat, flat[width:]) + _dot(above[n, k], plane[0])
            for y in range(height):
                row, total = plane[y], 0.0
                for x in range(width):
                    total += row[x]
                    totals[x] += row[x]
                its[7] += total * total
                if y:
                    its[5] -= np.float64(plane[y - 1, width - 1]) * row[0]
            for x in range(width):
                above[n, k, x] = plane[height - 1, x]


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def _dot(longer: np.ndarray, shorter: np.ndarray) -> float:
    total = 0.0
    for i in range(len(shorter)):
        total += np.float64(longer[i]) * shorter[i]
    return total
