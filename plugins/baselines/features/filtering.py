"""Linear filtering in pieces that fit the processor's cache, whatever the size of the patches."""

from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np

from .levels import unit

BAND_ROWS = 128
PIECE_PIXELS = 1 << 14


class Piece(NamedTuple):
    """Some whole rows of some patches. A patch's pieces come from its top to its bottom."""

    patches: slice
    rows: slice
    pixels: np.ndarray
    """(patches, 1, rows, columns) with a margin all round, mirrored at the patch's edges."""


def pieces(patches: np.ndarray, margin: int) -> Iterator[Piece]:
    """Cut patches up, as float32 on the 8-bit scale and less their own mean."""
    count, height, width = patches.shape
    rows, columns = (np.pad(np.arange(n, dtype="u4"), margin, "symmetric") for n in (height, width))
    step = max(1, PIECE_PIXELS // (height * width))
    wide = np.require(patches, np.uint16, ["C", "W"])
    means = patches.sum(axis=(1, 2), dtype=np.int64) / (height * width)
    for at in range(0, count, step):
        some = slice(at, at + step)
        for top in range(0, height, BAND_ROWS):
            band = rows[top : top + BAND_ROWS + 2 * margin]
            pixels = _gather(wide[some], band, columns, means[some], 1 / unit(patches))
            yield Piece(some, slice(top, top + BAND_ROWS), pixels)


class Bank:
    """Correlates (n, planes, rows, columns) with kernels of (outputs, planes, rows, columns).

    Only the positions that a kernel covers in full are kept, and zero weights cost nothing.
    """

    def __init__(self, kernels: np.ndarray) -> None:
        self._shape = kernels.shape[2:]
        self._taps = np.ascontiguousarray(np.argwhere(kernels)[:, 1:])
        self._weights = kernels[kernels != 0].astype(np.float32)
        self._starts = np.r_[0, np.count_nonzero(kernels, axis=(1, 2, 3)).cumsum()]

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        return _correlate(planes, self._starts, self._taps, self._weights, *self._shape)


def gaussian_kernel(sigma: float, margin: int) -> np.ndarray:
    """A Gaussian of sum 1 from -margin to margin, which is zero beyond four sigmas."""
    x = np.arange(-margin, margin + 1)
    weights = np.exp(-0.5 * (x / sigma) ** 2) * (abs(x) <= 4 * sigma)
    return weights / weights.sum()


@numba.njit(cache=True, nogil=True)
def _gather(
    patches: np.ndarray, rows: np.ndarray, columns: np.ndarray, means: np.ndarray, scale: float
) -> np.ndarray:
    out = np.empty((len(patches), 1, len(rows), len(columns)), np.float32)
    for n in range(len(patches)):
        mean = means[n]
        for y in range(len(rows)):
            source, target = patches[n, rows[y]], out[n, 0, y]
            for x in range(len(columns)):
                target[x] = (source[columns[x]] - mean) * scale
    return out


@numba.njit(cache=True, nogil=True)
def _correlate(
    planes: np.ndarray, starts: np.ndarray, taps: np.ndarray, weights: np.ndarray, kh: int, kw: int
) -> np.ndarray:
    count, _, rows, columns = planes.shape
    height, width = rows - kh + 1, columns - kw + 1
    out = np.empty((count, len(starts) - 1, height, width), np.float32)
    offsets = (taps[:, 0] * rows + taps[:, 1]) * columns + taps[:, 2]
    # Rows are joined into long loops, which vectorise best; the sums across a seam go unread.
    step = max(1, 4096 // columns)
    sums = np.empty(step * columns, np.float32)
    for n in range(count):
        source = planes[n].ravel()
        for top in range(0, height, step):
            some = min(step, height - top)
            joined = sums[: (some - 1) * columns + width]
            for k in range(len(starts) - 1):
                its = slice(starts[k], starts[k + 1])
                _weighted_sum(source[top * columns :], offsets[its], weights[its], joined)
                for y in range(some):
                    row, target = sums[y * columns :], out[n, k, top + y]
                    for x in range(width):
                        target[x] = row[x]
    return out


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _weighted_sum(
    source: np.ndarray, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    first, weight = source[offsets[0] :], weights[0]
    for i in range(len(out)):
        out[i] = weight * first[i]
    k = 1
    # Eight taps a pass, so that `out` is read and written an eighth as often.
    while k + 8 <= len(offsets):
        o, w = offsets[k:], weights[k:]
        s0, s1, s2, s3 = source[o[0] :], source[o[1] :], source[o[2] :], source[o[3] :]
        s4, s5, s6, s7 = source[o[4] :], source[o[5] :], source[o[6] :], source[o[7] :]
        w0, w1, w2, w3, w4, w5, w6, w7 = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
        for i in range(len(out)):
            half = out[i] + w0 * s0[i] + w1 * s1[i] + w2 * s2[i] + w3 * s3[i]
            out[i] = half + w4 * s4[i] + w5 * s5[i] + w6 * s6[i] + w7 * s7[i]
        k += 8
    for rest in range(k, len(offsets)):
        a, weight = source[offsets[rest] :], weights[rest]
        for i in range(len(out)):
            out[i] += weight * a[i]
