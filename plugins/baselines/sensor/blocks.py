"""Compiled work on a plane in square blocks: their strength, and four bits a pixel."""

import numpy as np

from .wavelet_kernels import Single, kernel

BLOCK = 16
LEVELS_A_DEVIATION = 2.8
"""15 levels across 2.5 standard deviations either way keep 99% of a correlation."""


def block_grid(height: int, width: int) -> tuple[int, int]:
    """Blocks down and across. The last ones may be smaller."""
    return -(-height // BLOCK), -(-width // BLOCK)


def per_pixel(blocks: np.ndarray, height: int, width: int) -> np.ndarray:
    """Each block's value at all of its pixels."""
    return blocks.repeat(BLOCK, axis=-1)[..., :width].repeat(BLOCK, axis=-2)[..., :height, :]


@kernel
def block_mean_squares(plane: np.ndarray, side: int) -> np.ndarray:
    height, width = plane.shape
    means = np.empty((-(-height // side), -(-width // side)), np.float32)
    sums = np.empty(width, np.float32)
    for down in range(means.shape[0]):
        rows = plane[down * side : (down + 1) * side]
        sums[:] = 0
        for y in range(len(rows)):
            row = rows[y]
            for x in range(width):
                sums[x] += row[x] * row[x]
        _narrow(sums, side, len(rows), means[down])
    return means


@kernel
def block_detail(plane: np.ndarray) -> np.ndarray:
    """The variance of a white noise whose neighbouring pixels differ as much as the block's."""
    height, width = plane.shape
    means = np.empty((-(-height // BLOCK), -(-width // BLOCK)), np.float32)
    sums = np.empty(width, np.float32)
    for down in range(means.shape[0]):
        rows = range(down * BLOCK, min((down + 1) * BLOCK, height))
        sums[:] = 0
        for y in rows:
            row, below = plane[y], plane[min(y + 1, height - 1)]
            for x in range(width - 1):
                value = np.float32(row[x])
                right, under = np.float32(row[x + 1]) - value, np.float32(below[x]) - value
                sums[x] += right * right + under * under
        _narrow(sums, BLOCK, 4 * len(rows), means[down])
    return means


@kernel
def pack(plane: np.ndarray, deviations: np.ndarray, codes: np.ndarray) -> None:
    """Round to the scale of each block's deviation. A row of `codes` takes two of the plane."""
    height, width = plane.shape
    scales = np.empty(width, np.float32)
    for y in range(len(codes)):
        if 2 * y % BLOCK == 0:
            _widen(np.float32(LEVELS_A_DEVIATION) / deviations[2 * y // BLOCK], scales)
        upper, lower, out = plane[2 * y], plane[min(2 * y + 1, height - 1)], codes[y]
        for x in range(width):
            out[x] = 16 * _code(upper[x] * scales[x]) + _code(lower[x] * scales[x])


@kernel
def unpack(codes: np.ndarray, deviations: np.ndarray, plane: np.ndarray) -> None:
    """Undo `pack`, giving each block the deviation that is asked for."""
    height, width = plane.shape
    steps = np.empty(width, np.float32)
    for y in range(height):
        if y % BLOCK == 0:
            _widen(deviations[y // BLOCK] / np.float32(LEVELS_A_DEVIATION), steps)
        row, out, shift = codes[y // 2], plane[y], 0 if y % 2 else 4
        for x in range(width):
            out[x] = (np.float32(np.int32(row[x] >> shift & 15)) - np.float32(7)) * steps[x]


@kernel
def _code(level: Single) -> np.int32:
    limit: Single = np.float32(7)
    clipped: Single = min(max(level, -limit), limit)
    return np.int32(clipped + np.float32(7.5))


@kernel
def _widen(blocks: np.ndarray, row: np.ndarray) -> None:
    for x in range(len(row)):
        row[x] = blocks[x // BLOCK]


@kernel
def _narrow(sums: np.ndarray, side: int, terms: int, means: np.ndarray) -> None:
    """From columns' sums of so many terms each to the mean in each block."""
    for across in range(len(means)):
        columns = sums[across * side : (across + 1) * side]
        means[across] = columns.sum() / (terms * len(columns))
