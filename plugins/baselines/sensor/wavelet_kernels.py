"""Daubechies' 8-tap wavelet and a local Wiener filter, compiled, on float32 planes.

Each works row by row in buffers that stay in the processor's cache. Borders are mirrored, as in
PyWavelets' mode `symmetric`.
"""

from typing import Any

import numpy as np
from numba import njit

Single = Any
"""A float32 within a kernel. A Python float would make numba compute in double precision."""

TAPS = 8
_LOW = np.array(
    [
        -0.010597401785069032,
        0.0328830116668852,
        0.030841381835560764,
        -0.18703481171909309,
        -0.027983769416859854,
        0.6308807679298589,
        0.7148465705529157,
        0.2303778133088965,
    ],
    np.float32,
)
_HIGH = _LOW[::-1] * np.array([-1, 1] * 4, np.float32)
_REACH = 4
"""Local variance is the least over square windows of radius 1 to this."""
_SPAN = 2 * _REACH + 1

kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"})


def decompose(plane: np.ndarray) -> np.ndarray:
    """One level: the smooth band, then the horizontal, vertical and diagonal details."""
    height, width = ((side + TAPS - 1) // 2 for side in plane.shape)
    bands = np.empty((4, height, width), np.float32)
    _decompose(plane, bands)
    return bands


@kernel
def _mirrored(index: int, length: int) -> int:
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@kernel
def _mirror_ends(row: np.ndarray, start: int, length: int) -> None:
    """Fill what lies before and after the `length` values at `start`."""
    for x in range(start):
        row[x] = row[start + _mirrored(x - start, length)]
    for x in range(start + length, len(row)):
        row[x] = row[start + _mirrored(x - start, length)]


@kernel
def _decompose(plane: np.ndarray, bands: np.ndarray) -> None:
    height, width = plane.shape
    margin, columns = TAPS - 2, bands.shape[2]
    low, even = np.empty(2 * columns + margin, np.float32), np.empty(columns + 3, np.float32)
    high, odd = np.empty_like(low), np.empty_like(even)
    rows = np.empty(TAPS, np.int64)
    for y in range(bands.shape[1]):
        for tap in range(TAPS):
            rows[tap] = _mirrored(2 * y + 1 - tap, height)
        _filter_columns(plane, rows, low[margin:], high[margin:])
        for band, row in enumerate((low, high)):
            _mirror_ends(row, margin, width)
            for x in range(len(even)):
                even[x], odd[x] = row[2 * x], row[2 * x + 1]
            _filter_row(even, odd, bands[band, y], bands[band + 2, y])


@kernel
def _filter_columns(plane: np.ndarray, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    a, b, c, d = plane[rows[0]], plane[rows[1]], plane[rows[2]], plane[rows[3]]
    e, f, g, h = plane[rows[4]], plane[rows[5]], plane[rows[6]], plane[rows[7]]
    for x in range(len(a)):
        values = (a[x], b[x], c[x], d[x], e[x], f[x], g[x], h[x])
        low[x], high[x] = _weighted(_LOW, values), _weighted(_HIGH, values)


@kernel
def _filter_row(even: np.ndarray, odd: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    for x in range(len(low)):
        values = (
            odd[x + 3], even[x + 3], odd[x + 2], even[x + 2],
            odd[x + 1], even[x + 1], odd[x], even[x],
        )  # fmt: skip
        low[x], high[x] = _weighted(_LOW, values), _weighted(_HIGH, values)


@kernel
def _weighted(taps: np.ndarray, v: tuple[Single, ...]) -> Single:
    first = taps[0] * v[0] + taps[1] * v[1] + taps[2] * v[2] + taps[3] * v[3]
    return first + taps[4] * v[4] + taps[5] * v[5] + taps[6] * v[6] + taps[7] * v[7]


@kernel
def reconstruct(bands: np.ndarray, plane: np.ndarray) -> None:
    """Undo `decompose`, into a plane of the original's shape."""
    height, width = plane.shape
    pairs, ring = (width + 1) // 2, TAPS // 2
    # The last four rows of the bands, already widened.
    low = np.empty((ring, 2 * pairs), np.float32)
    high = np.empty_like(low)
    for y in range(bands.shape[1]):
        _widen_row(bands[0, y], bands[2, y], low[y % ring])
        _widen_row(bands[1, y], bands[3, y], high[y % ring])
        first = y - ring + 1
        if first >= 0:
            _widen_columns(low, high, first, 1, plane[2 * first])
            if 2 * first + 1 < height:
                _widen_columns(low, high, first, 0, plane[2 * first + 1])


@kernel
def _widen_row(low: np.ndarray, high: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(out) // 2):
        smooth = (low[x], low[x + 1], low[x + 2], low[x + 3])
        detail = (high[x], high[x + 1], high[x + 2], high[x + 3])
        out[2 * x], out[2 * x + 1] = _restored(1, smooth, detail), _restored(0, smooth, detail)


@kernel
def _widen_columns(
    low: np.ndarray, high: np.ndarray, first: int, phase: int, out: np.ndarray
) -> None:
    i, j, k, m = first % 4, (first + 1) % 4, (first + 2) % 4, (first + 3) % 4
    a, b, c, d, e, f, g, h = low[i], low[j], low[k], low[m], high[i], high[j], high[k], high[m]
    for x in range(len(out)):
        out[x] = _restored(phase, (a[x], b[x], c[x], d[x]), (e[x], f[x], g[x], h[x]))


@kernel
def _restored(phase: int, smooth: tuple[Single, ...], detail: tuple[Single, ...]) -> Single:
    """An even sample from the odd taps (`phase` 1), or an odd one from the even taps."""
    total = np.float32(0)
    for tap in range(TAPS // 2):
        total += _LOW[2 * tap + phase] * smooth[tap] + _HIGH[2 * tap + phase] * detail[tap]
    return total


@kernel
def keep_noise(band: np.ndarray, variance: Single) -> None:
    """Scale each coefficient, in place, to the part that a Wiener filter takes for noise."""
    height, width = band.shape
    # The squares of the nine rows around the current one, from before they were scaled.
    squares = np.empty((_SPAN, width + 2 * _REACH), np.float32)
    sums = np.empty((_REACH, width + 2 * _REACH), np.float32)
    for y in range(min(_REACH, height)):
        _square(band[y], squares[y])
    for y in range(height):
        if y + _REACH < height:
            _square(band[y + _REACH], squares[(y + _REACH) % _SPAN])
        inner = squares[y % _SPAN]
        for radius in range(1, _REACH + 1):
            above = squares[_mirrored(y - radius, height) % _SPAN]
            below = squares[_mirrored(y + radius, height) % _SPAN]
            outer = sums[radius - 1]
            for x in range(len(outer)):
                outer[x] = inner[x] + above[x] + below[x]
            inner = outer
        _scale(band[y], sums[0, 3:], sums[1, 2:], sums[2, 1:], sums[3], variance)


@kernel
def _square(row: np.ndarray, padded: np.ndarray) -> None:
    inside = padded[_REACH:]
    for x in range(len(row)):
        inside[x] = row[x] * row[x]
    _mirror_ends(padded, _REACH, len(row))


@kernel
def _scale(
    row: np.ndarray,
    three: np.ndarray,
    five: np.ndarray,
    seven: np.ndarray,
    nine: np.ndarray,
    variance: Single,
) -> None:
    """The four arrays hold sums of squares down that many rows."""
    for x in range(len(row)):
        small = min(_window_mean(three, x, 3), _window_mean(five, x, 5))
        large = min(_window_mean(seven, x, 7), _window_mean(nine, x, 9))
        row[x] *= variance / max(min(small, large), variance)


@kernel
def _window_mean(column_sums: np.ndarray, x: int, side: int) -> Single:
    total = np.float32(0)
    for shift in range(side):
        total += column_sums[x + shift]
    return total * np.float32(1 / (side * side))
