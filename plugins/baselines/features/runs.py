"""Co-occurrences of quantised residuals along a direction."""

import numba
import numpy as np

SPAN = np.arange(-1020, 1021)
"""Every value that a residual of 256 levels may take here."""


def count_runs(
    residuals: np.ndarray, symbols: np.ndarray, length: int, down: int, right: int
) -> np.ndarray:
    """How often each run of symbols occurs: (patches, first symbol, ..., last symbol).

    `symbols` gives the symbol, from 0 up, of each value in `SPAN`.
    """
    base = int(symbols.max()) + 1
    exact = np.require(residuals, np.int16, ["C", "W"])
    counts = _count(exact, symbols.astype(np.uint8), base, length, down, right)
    return counts.reshape(len(counts), *[base] * length)


@numba.njit(cache=True, nogil=True)
def _count(
    residuals: np.ndarray, table: np.ndarray, base: int, length: int, down: int, right: int
) -> np.ndarray:
    count, height, width = residuals.shape
    out = np.zeros((count, base**length), np.int64)
    symbols = np.empty((height, width), np.uint8)
    codes = np.empty(width - (length - 1) * abs(right), np.uint16)
    left, zero = (length - 1) * max(0, -right), len(table) // 2
    for n in range(count):
        tally = out[n]
        for y in range(height):
            for x in range(width):
                symbols[y, x] = table[np.uint16(residuals[n, y, x] + zero)]
        for y in range(height - (length - 1) * down):
            codes[:] = 0
            for k in range(length):
                row = symbols[y + k * down, left + k * right :]
                for x in range(len(codes)):
                    codes[x] = codes[x] * base + row[x]
            for code in codes:
                tally[code] += 1
    return out
