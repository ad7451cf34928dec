"""The magnitudes of 16 complex Gabor filters.

A filter is a wave along its angle times an envelope along the wave's crests, so it takes two
one-dimensional passes, and an angle's four wavelengths share the first. At 45 and 135 degrees the
passes run along diagonals, once for each colour of the checkerboard that those make of the grid.
"""

from functools import cache

import numba
import numpy as np

from .filtering import Bank, pieces
from .moments import describe

ANGLES = (0, 45, 90, 135)
"""The direction in which the wave travels, from the right towards the bottom."""
WAVELENGTHS = (4, 12, 24, 48)
SIGMA_WAVE, SIGMA_CREST = 4, 12
"""The envelope, which turns with the filter and ends at three sigmas."""
STATISTICS = ("mean", "std", "skewness")
NAMES = [
    f"{angle}_{wave}_{name}" for angle in ANGLES for wave in WAVELENGTHS for name in STATISTICS
]

_MARGIN = 3 * SIGMA_CREST


def gabor(patches: np.ndarray) -> np.ndarray:
    """Three statistics of each magnitude, for the patch less its mean."""
    sums = np.zeros((len(ANGLES), len(patches), len(WAVELENGTHS), 4))
    for piece in pieces(patches, _MARGIN):
        for angle, its in zip(ANGLES, sums, strict=True):
            crest, wave = _banks(angle)
            _add_powers(wave(crest(piece.pixels)), its[piece.patches])
    of = describe(sums.swapaxes(0, 1) / patches[0].size)
    return np.stack([of[name] for name in STATISTICS], axis=-1).reshape(len(patches), -1)


@cache
def _banks(angle: int) -> tuple[Bank, Bank]:
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    right, down = round(cos), round(sin)
    colours = 2 if right and down else 1
    reach = int(3 * SIGMA_WAVE / np.hypot(right, down)) + colours - 1
    high, wide = reach * abs(down), reach * abs(right)

    def grid(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
        y, x = np.mgrid[-rows : rows + 1, -columns : columns + 1]
        return (x * cos + y * sin).round(9), (y * cos - x * sin).round(9)

    def envelope(distance: np.ndarray, sigma: float) -> np.ndarray:
        return np.exp(-0.5 * (distance / sigma) ** 2) * (abs(distance) <= 3 * sigma)

    # The second colour's crest lies half a diagonal step further along the wave.
    shifts = np.arange(colours) * np.sqrt(0.5)
    along, aside = grid(_MARGIN - high, _MARGIN - wide)
    crests = [envelope(aside, SIGMA_CREST) * np.isclose(along, shift) for shift in shifts]
    along, aside = grid(high, wide)
    along = along + shifts[:, None, None]
    weights = envelope(along, SIGMA_WAVE) * (aside == 0) / (2 * np.pi * SIGMA_WAVE * SIGMA_CREST)
    waves = [
        weights * f(2 * np.pi * along / w).round(12) for w in WAVELENGTHS for f in (np.cos, np.sin)
    ]
    return Bank(np.stack(crests)[:, None]), Bank(np.stack(waves))


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def _add_powers(responses: np.ndarray, sums: np.ndarray) -> None:
    for n in range(len(sums)):
        for k in range(sums.shape[1]):
            real, imaginary = responses[n, 2 * k].ravel(), responses[n, 2 * k + 1].ravel()
            first = second = third = 0.0
            for i in range(len(real)):
                magnitude = np.float64(np.sqrt(real[i] * real[i] + imaginary[i] * imaginary[i]))
                first += magnitude
                second += magnitude * magnitude
                third += magnitude * magnitude * magnitude
            sums[n, k, 0] += first
            sums[n, k, 1] += second
            sums[n, k, 2] += third
