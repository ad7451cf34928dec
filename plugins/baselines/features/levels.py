"""Grey levels, for the features that count them."""

import numba
import numpy as np

WIDENED = 257
"""The factor that turns 8-bit values into 16-bit ones."""
TAIL = 200
"""One pixel in this many is ignored at either end of a patch's range, as hot or dead."""


def unit(patches: np.ndarray) -> int:
    """The size of one 8-bit grey level in the patches' own values."""
    return 1 if patches.dtype == np.uint8 else WIDENED


def to_levels(patches: np.ndarray) -> np.ndarray:
    """256 levels: 8-bit patches as they are, and each 16-bit one by its own range."""
    if patches.dtype == np.uint8:
        return np.require(patches, requirements=["C", "W"])
    levels = np.empty(patches.shape, np.uint8)
    for patch, out in zip(patches, levels, strict=True):
        out[:] = _quantise(patch)
    return levels


def _quantise(patch: np.ndarray) -> np.ndarray:
    narrowed = patch // WIDENED
    if (narrowed * WIDENED == patch).all():
        return narrowed
    ends = [patch.size // TAIL, -1 - patch.size // TAIL]
    low, high = np.sort(patch, axis=None)[ends].tolist()
    coarse = max(0, high.bit_length() - 8)
    # Faint texture on a high pedestal gets finer steps, so that it spans at least 16 levels.
    fine = min(coarse, max(0, (high - low).bit_length() - 5))
    black = (high >> fine) - (high >> coarse)
    return np.minimum(np.maximum(patch >> fine, black) - black, 255)


@numba.njit(cache=True, nogil=True)
def level_counts(levels: np.ndarray) -> np.ndarray:
    """The histogram of each patch."""
    counts = np.zeros((len(levels), 256), np.int64)
    for n in range(len(levels)):
        for level in levels[n].ravel():
            counts[n, level] += 1
    return counts


@numba.njit(cache=True, nogil=True)
def otsu(counts: np.ndarray, depth: int) -> np.ndarray:
    """Split each histogram by Otsu's rule, and each part again, into 2 ** depth bands.

    Band k holds the levels from `edges[k]` up to, and without, `edges[k + 1]`. A band of one
    level cannot split, and leaves its upper part empty.
    """
    bands = 1 << depth
    edges = np.zeros((len(counts), bands + 1), np.int64)
    for n in range(len(counts)):
        edges[n, bands] = 256
        for split in range(depth):
            span = bands >> split
            for k in range(0, bands, span):
                edges[n, k + span // 2] = _split(counts[n], edges[n, k], edges[n, k + span])
    return edges


@numba.njit(cache=True, nogil=True)
def _split(counts: np.ndarray, start: int, stop: int) -> int:
    size = mass = lower = lower_mass = best = 0.0
    for level in range(start, stop):
        size += counts[level]
        mass += counts[level] * level
    edge = stop
    for level in range(start, stop):
        lower += counts[level]
        lower_mass += counts[level] * level
        if counts[level] and lower < size:
            between = (lower_mass * size - mass * lower) ** 2 / (lower * (size - lower))
            if between > best:
                best, edge = between, level + 1
    return edge
