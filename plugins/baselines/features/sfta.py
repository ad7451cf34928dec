"""Segmentation-based fractal texture analysis, on eight bands of grey."""

import numba
import numpy as np

from .levels import level_counts, otsu, to_levels
from .moments import ratio

NAMES = [f"{band}_{name}" for band in range(8) for name in ("dimension", "mean", "area")]

_BITS = np.arange(256) >> np.arange(8)[:, None] & 1


def sfta(patches: np.ndarray) -> np.ndarray:
    """For each band, darkest first: its border's dimension, its mean grey and its area share."""
    levels = to_levels(patches)
    counts = level_counts(levels)
    edges = otsu(counts, 3)
    area, mass = (_band_sums(of, edges) for of in (counts, counts * np.arange(256)))
    scales = (max(levels.shape[1:]) - 1).bit_length() + 1
    boxes = _count_boxes(levels, edges, scales, _BITS)
    finer = (scales - 1) / 2 - np.arange(scales)
    dimension = (np.log2(boxes.clip(1)) * finer).sum(axis=2) / (finer @ finer)
    columns = [dimension, ratio(mass, area), area / levels[0].size]
    return np.stack(columns, axis=2).reshape(len(levels), -1)


def _band_sums(of: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.diff(np.take_along_axis(np.pad(of.cumsum(axis=1), ((0, 0), (1, 0))), edges, axis=1))


@numba.njit(cache=True, nogil=True)
def _count_boxes(
    levels: np.ndarray, edges: np.ndarray, scales: int, bits: np.ndarray
) -> np.ndarray:
    """How many boxes of 1, 2, 4... pixels each band's border touches.

    Each band is one bit of a byte, so one pyramid of ORs serves all eight.
    """
    count, height, width = levels.shape
    boxes = np.zeros((count, 8, scales), np.int64)
    stride = width + 2
    bit_of, tally = np.empty(256, np.uint8), np.empty(256, np.int64)
    bands = np.zeros((height + 2, stride), np.uint8)
    border = np.empty((height + 1, stride), np.uint8)
    for n in range(count):
        for band in range(8):
            bit_of[edges[n, band] : edges[n, band + 1]] = 1 << band
        for y in range(height):
            for x in range(width):
                bands[y + 1, x + 1] = bit_of[levels[n, y, x]]
        _mark_borders(bands.ravel(), stride, border.ravel())
        rows, columns = height, width
        for scale in range(scales):
            tally[:] = 0
            border[rows, :] = 0
            border[:rows, columns] = 0
            rows, columns = (rows + 1) // 2, (columns + 1) // 2
            for y in range(rows):
                upper, lower = border[2 * y], border[2 * y + 1]
                for x in range(columns):
                    a, b, c, d = upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]
                    tally[a] += 1
                    tally[b] += 1
                    tally[c] += 1
                    tally[d] += 1
                    border[y, x] = a | b | c | d
            for band in range(8):
                total = 0
                for code in range(256):
                    total += tally[code] * bits[band, code]
                boxes[n, band, scale] = total
    return boxes


@numba.njit(cache=True, nogil=True)
def _mark_borders(bands: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Keep a pixel's bit where any of its eight neighbours has another."""
    above, level, below = bands, bands[stride:], bands[2 * stride :]
    for i in range(len(below) - 2):
        own = level[i + 1]
        around = above[i] | above[i + 1] | above[i + 2] | level[i] | level[i + 2]
        around |= below[i] | below[i + 1] | below[i + 2]
        out[i] = own if around | own != own else 0
