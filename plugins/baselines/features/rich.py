"""Co-occurrences of several residuals, in the spirit of Fridrich and Kodovsky's rich models.

Unlike theirs, these keep direction and sign apart: scanners and printers work line by line, and
paper clips at white. Residuals are quantised by octave, so that one set sees both sensor noise
and halftone.
"""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from .levels import to_levels
from .runs import SPAN, count_runs

LINE = 16
"""How many pixels of a column or row vote on whether it is brighter than the next."""

_OCTAVES, _LINE_OCTAVES = 6, 4
RESIDUALS = ("first_x", "first_y", "second_x", "second_y", "laplacian")
NEIGHBOURS = [f"{name}_{way}" for name in RESIDUALS for way in ("across", "down")]


def octave_symbols(octaves: int) -> np.ndarray:
    """0, then 1, 2 to 3, 4 to 7 and so on, on either side."""
    return np.sign(SPAN) * np.searchsorted(1 << np.arange(octaves), abs(SPAN), "right") + octaves


def pair_names(sets: list[str], octaves: int) -> list[str]:
    signed = range(-octaves, octaves + 1)
    return [f"{name}_{first}_{second}" for name, first, second in product(sets, signed, signed)]


_SYMBOLS, _LINE_SYMBOLS = octave_symbols(_OCTAVES), octave_symbols(_LINE_OCTAVES)
NAMES = [
    *pair_names(NEIGHBOURS, _OCTAVES),
    *pair_names(["columns", "rows"], _LINE_OCTAVES),
]


def rich(patches: np.ndarray) -> np.ndarray:
    """Twelve joint histograms of two neighbouring values. Each sums to 1."""
    x = to_levels(patches).astype(np.int16)
    counts = neighbour_counts(residuals(x), _SYMBOLS)
    counts += [count_runs(_votes(view), _LINE_SYMBOLS, 2, 0, 1) for view in (x, x.swapaxes(1, 2))]
    return shares(counts)


def neighbour_counts(filtered: Iterable[np.ndarray], symbols: np.ndarray) -> list[np.ndarray]:
    """Of pairs across and of pairs down, for each residual."""
    return [count_runs(r, symbols, 2, *step) for r in filtered for step in ((0, 1), (1, 0))]


def shares(counts: list[np.ndarray]) -> np.ndarray:
    return np.hstack([c.reshape(len(c), -1) / c[0].sum() for c in counts])


def residuals(x: np.ndarray) -> Iterator[np.ndarray]:
    yield np.diff(x, axis=2)
    yield np.diff(x, axis=1)
    yield (across := np.diff(x, 2, axis=2))
    yield (down := np.diff(x, 2, axis=1))
    yield across[:, 1:-1] + down[:, :, 1:-1]


def _votes(x: np.ndarray) -> np.ndarray:
    """Signs summed down the columns: a faint streak adds up, and an edge has only its one vote."""
    votes = np.sign(np.diff(x, axis=2))
    for doubling in range(LINE.bit_length() - 1):
        votes = votes[:, 1 << doubling :] + votes[:, : -(1 << doubling)]
    return votes
