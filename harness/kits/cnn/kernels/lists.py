"""Lists of a matrix's non-zero values, for the products that skip its zeros."""

from typing import NamedTuple

import numpy as np

from harness.kits.cnn.kernels.simd import lowest_bit
from harness.kits.cnn.kernels.support import kernel

MASK_BITS = 64


class Lists(NamedTuple):
    """List i is from `starts[i]` to `starts[i + 1]`. Each entry is a place and a factor."""

    starts: np.ndarray
    places: np.ndarray
    factors: np.ndarray


@kernel
def new_lists(count: int, entries: int) -> Lists:
    starts = np.zeros(count + 1, np.uintp)
    return Lists(starts, np.empty(entries, np.intp), np.empty(entries, np.float32))


@kernel
def list_nonzeros(
    lists: Lists, values: np.ndarray, rows: np.ndarray, columns: np.ndarray, places: np.ndarray
) -> None:
    """A list for each row i of the matrix `values[rows[i] + columns[j]]`, with `places[j]`.

    The first list begins at `lists.starts[0]`.
    """
    starts, listed, factors = lists
    count = starts[0]
    for i, row in enumerate(rows):
        for first in range(0, len(columns), MASK_BITS):
            # A branch for each value would be mispredicted, and a store would hold up the loads.
            mask = np.uint64(0)
            for j in range(min(MASK_BITS, len(columns) - first)):
                value = values[np.uintp(row + columns[np.uintp(first + j)])]
                mask |= np.uint64(value != 0) << np.uint64(j)
            while mask:
                at = np.uintp(first) + lowest_bit(mask)
                listed[count], factors[count] = places[at], values[np.uintp(row + columns[at])]
                count += np.uintp(1)
                mask &= mask - np.uint64(1)
        starts[i + 1] = count
