"""The convolution texture gradient filter of Ferreira and others."""

import numba
import numpy as np

from .levels import to_levels

SUMS = 9 * 255 + 1
WEAKEST, STRONGEST = 1, 32
"""The gradients that count: those of printed texture, not of flat areas or of edges."""
NAMES = [str(total) for total in range(SUMS)]


def ctgf(patches: np.ndarray) -> np.ndarray:
    """The share of each 3x3 sum of the inverted patch, among the pixels that count."""
    counts = _count(to_levels(patches))
    return counts / counts.sum(axis=1, keepdims=True).clip(1)


@numba.njit(cache=True, nogil=True)
def _count(levels: np.ndarray) -> np.ndarray:
    count, height, width = levels.shape
    out = np.zeros((count, SUMS), np.int64)
    sums, counted = np.empty(width - 2, np.uint16), np.empty(width - 2, np.uint8)
    for n in range(count):
        for y in range(height - 2):
            above, level, below = levels[n, y], levels[n, y + 1], levels[n, y + 2]
            for x in range(width - 2):
                a, b, c = above[x], above[x + 1], above[x + 2]
                d, own, e = level[x], level[x + 1], level[x + 2]
                f, g, h = below[x], below[x + 1], below[x + 2]
                sums[x] = SUMS - 1 - np.int64(a + b + c + d + own + e + f + g + h)
                rise = max(a, b, c, d, own, e, f, g, h) - own
                fall = own - min(a, b, c, d, own, e, f, g, h)
                counted[x] = (max(rise, fall) >= WEAKEST) & (max(rise, fall) <= STRONGEST)
            for x in range(width - 2):
                out[n, sums[x]] += counted[x]
    return out
