"""Grey-level co-occurrence matrices in sparse form, and their statistics.

A patch fills few of a matrix's 65,536 cells, so all the work goes by the list of filled ones.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np

ANGLES = (0, 45, 90, 135)
STEPS = ((0, 1), (1, 1), (1, 0), (1, -1))
"""(down, right) from a pixel to its neighbour at each angle."""
CHUNK_PIXELS = 1 << 17

_HISTOGRAMS = ("row", "column", "difference", "sum")
_SUMMARY = ("mean", "variance", "third", "fourth", "energy", "entropy")
_WHOLE = ("energy", "entropy", "max_probability", "diagonal_correlation", "homogeneity")
_FIELDS = [f"{of}_{what}" for of in _HISTOGRAMS for what in _SUMMARY] + list(_WHOLE)
_LOG2 = np.log2(np.arange(4096).clip(1))


class Matrices(NamedTuple):
    """Four matrices a patch. Matrix m fills `cells[starts[m] : starts[m + 1]]`."""

    starts: np.ndarray
    cells: np.ndarray
    """256 x row + column."""
    counts: np.ndarray


def matrices(
    levels: np.ndarray, symmetric: bool, below: np.ndarray | None = None
) -> Iterator[Matrices]:
    """Count pairs, a few patches at a time; with `below`, only those of two lower levels."""
    limits = np.full(len(levels), 256) if below is None else np.array(below)
    step = max(1, CHUNK_PIXELS // levels[0].size)
    for at in range(0, len(levels), step):
        yield Matrices(*_count(levels[at : at + step], limits[at : at + step], symmetric))


def statistics(counted: Matrices) -> dict[str, np.ndarray]:
    """Named statistics, each of shape (patches, angles). Entropies are in bits."""
    table = _statistics(*counted, _LOG2).reshape(-1, len(ANGLES), len(_FIELDS))
    of = dict(zip(_FIELDS, np.moveaxis(table, 2, 0), strict=True))
    of["inertia"] = of["difference_variance"] + of["difference_mean"] ** 2
    covariance = (of["sum_variance"] - of["row_variance"] - of["column_variance"]) / 2
    spread = np.sqrt(of["row_variance"] * of["column_variance"])
    of["correlation"] = np.divide(covariance, spread, np.ones_like(spread), where=spread > 0)
    # Haralick's two sums, HXY1 and HXY2, both reduce to this.
    of["hxy"] = of["row_entropy"] + of["column_entropy"]
    return of


@numba.njit(cache=True, nogil=True)
def _summarise(counts: np.ndarray, log2: np.ndarray, out: np.ndarray) -> None:
    """Write the `_SUMMARY` of a histogram."""
    total = mass = 0
    for value in range(len(counts)):
        total += counts[value]
        mass += counts[value] * value
    mean = mass / total
    second = third = fourth = energy = entropy = 0.0
    bits = _log2(total, log2)
    for value in range(len(counts)):
        count = counts[value]
        if count:
            away = value - mean
            weighted = count * away * away
            second += weighted
            third += weighted * away
            fourth += weighted * away * away
            energy += float(count) * count
            entropy += count * (bits - _log2(count, log2))
    out[0], out[1], out[2], out[3] = mean, second / total, third / total, fourth / total
    out[4], out[5] = energy / total / total, entropy / total


@numba.njit(cache=True, nogil=True, inline="always")
def _log2(count: int, table: np.ndarray) -> float:
    return table[count] if count < len(table) else np.log2(count)


@numba.njit(cache=True, nogil=True)
def _count(
    levels: np.ndarray, below: np.ndarray, symmetric: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    patches, height, width = levels.shape
    most = min(65536, (1 + symmetric) * height * width)
    starts = np.zeros(4 * patches + 1, np.int64)
    cells, counts = np.empty(4 * patches * most, np.int32), np.empty(4 * patches * most, np.int64)
    table, filled = np.zeros(65536, np.uint32), np.empty(65537, np.uint16)
    kept = 0
    for matrix in range(4 * patches):
        patch = levels[matrix // 4]
        down, right = STEPS[matrix % 4]
        found = np.uint64(0)
        for y in range(height - down):
            here, there = patch[y, max(0, -right) :], patch[y + down, max(0, right) :]
            for x in range(width - abs(right)):
                a, b = here[x], there[x]
                cell = np.uint16(min(a, b) << 8 | max(a, b) if symmetric else a << 8 | b)
                # A branch on whether the cell is new would be mispredicted half the time.
                filled[found] = cell
                found += np.uint64(table[cell] == 0)
                table[cell] += 1
        for cell in filled[:found]:
            count, table[cell] = table[cell], 0
            row, column = cell >> 8, cell & 255
            if max(row, column) < below[matrix // 4]:
                cells[kept], counts[kept] = cell, count
                kept += 1
                if symmetric and row == column:
                    counts[kept - 1] += count
                elif symmetric:
                    cells[kept], counts[kept] = column << 8 | row, count
                    kept += 1
        starts[matrix + 1] = kept
    return starts, cells, counts


@numba.njit(cache=True, nogil=True)
def _statistics(
    starts: np.ndarray, cells: np.ndarray, counts: np.ndarray, log2: np.ndarray
) -> np.ndarray:
    """A row a matrix, in the order of `_FIELDS`. An empty matrix gives zeros."""
    out = np.zeros((len(starts) - 1, 29))
    histograms = np.empty((4, 511), np.int64)
    for matrix in range(len(out)):
        its_cells = cells[starts[matrix] : starts[matrix + 1]]
        its_counts = counts[starts[matrix] : starts[matrix + 1]]
        total = its_counts.sum()
        if total == 0:
            continue
        histograms[:] = 0
        bits = _log2(total, log2)
        energy = entropy = homogeneity = 0.0
        largest = diagonal = 0
        for k in range(len(its_cells)):
            row, column, count = its_cells[k] >> 8, its_cells[k] & 255, its_counts[k]
            difference = abs(row - column)
            histograms[0, row] += count
            histograms[1, column] += count
            histograms[2, difference] += count
            histograms[3, row + column] += count
            energy += float(count) * count
            entropy += count * (bits - _log2(count, log2))
            largest = max(largest, count)
            diagonal += count * difference * (row + column)
        its = out[matrix]
        for h in range(4):
            _summarise(histograms[h, : 511 if h == 3 else 256], log2, its[6 * h :])
        for difference in range(256):
            if histograms[2, difference]:
                homogeneity += histograms[2, difference] / (1 + difference * difference)
        its[24], its[25], its[26] = energy / total / total, entropy / total, largest / total
        its[27], its[28] = diagonal / total - its[12] * its[18], homogeneity / total
    return out
