"""Co-occurrences that see what grey cannot, in the spirit of Goljan's colour rich model.

The scene is much the same in every channel, so red less green and blue less green hold mostly
what the device did: colour noise, its smoothing, and the interpolation of the colours.
"""

from itertools import combinations

import numpy as np

from .levels import to_levels
from .rich import NAMES as GREY_NAMES
from .rich import (
    NEIGHBOURS,
    RESIDUALS,
    neighbour_counts,
    octave_symbols,
    pair_names,
    residuals,
    rich,
    shares,
)
from .runs import SPAN, count_runs

_OCTAVES = 4
"""Fewer than in grey, since the scene's edges mostly cancel."""
_SYMBOLS = octave_symbols(_OCTAVES)
_PLANES = ("grey", "red_less_green", "blue_less_green")

NAMES = [
    *GREY_NAMES,
    *pair_names([f"{plane}_{name}" for plane in _PLANES[1:] for name in NEIGHBOURS], _OCTAVES),
    *pair_names([f"{plane}_half_{name}" for plane in _PLANES[1:] for name in NEIGHBOURS], _OCTAVES),
    *pair_names(
        [f"{a}_with_{b}_{name}" for a, b in combinations(_PLANES, 2) for name in RESIDUALS],
        _OCTAVES,
    ),
]


def rich_colour(patches: np.ndarray) -> np.ndarray:
    """`rich` of the grey, then further joint histograms, from (n, 3, height, width)."""
    count, _, height, width = patches.shape
    # As one tall patch, so that the channels of 16-bit patches get the same levels.
    levels = to_levels(patches.reshape(count, 3 * height, width))
    red, green, blue = levels.reshape(patches.shape).swapaxes(0, 1).astype(np.int16)
    grey = np.rint(0.299 * red + 0.587 * green + 0.114 * blue).astype(np.int16)
    differences = [red - green, blue - green]
    counts = []
    # Also at half the size: cameras smooth colour noise, and JPEG keeps colour at that size.
    for plane in (*differences, *map(_sums_of_four, differences)):
        counts += neighbour_counts(map(_limited, residuals(plane)), _SYMBOLS)
    of_planes = [[_limited(r) for r in residuals(plane)] for plane in (grey, *differences)]
    for first, second in combinations(of_planes, 2):
        counts += map(_same_pixel_counts, first, second)
    return np.hstack([rich(grey.astype(np.uint8)), shares(counts)])


def _sums_of_four(x: np.ndarray) -> np.ndarray:
    """Each 2x2 block's sum, which keeps the fractions of a level that its mean would lose."""
    x = x[:, :-1:2] + x[:, 1::2]
    return x[:, :, :-1:2] + x[:, :, 1::2]


def _limited(residual: np.ndarray) -> np.ndarray:
    return residual.clip(SPAN[0], SPAN[-1])


def _same_pixel_counts(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two planes' residuals, laid out as two rows so that the pairs run downwards."""
    rows = np.stack([first, second], axis=1).reshape(len(first), 2, -1)
    return count_runs(rows, _SYMBOLS, 2, 1, 0)
