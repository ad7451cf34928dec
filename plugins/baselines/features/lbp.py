"""Uniform local binary patterns: 8 neighbours on a circle of radius 1."""

import numba
import numpy as np

# A diagonal neighbour is interpolated. Its sign against the centre is that of an integer sum with
# these weights, so that rounding, and with it brightness, never decides a tie.
_CORNER, _SIDE = 70711.0, 29289.0

_UNIFORM = [
    0,
    *(((1 << ones) - 1) * 257 >> turn & 255 for ones in range(1, 8) for turn in range(8)),
    255,
]
_BIN = np.array([_UNIFORM.index(code) if code in _UNIFORM else 58 for code in range(256)])

NAMES = [*(f"{code:08b}" for code in _UNIFORM), "other"]
"""Bit k, from the right, is the neighbour 45 k degrees anticlockwise from the east."""


def lbp(patches: np.ndarray) -> np.ndarray:
    """The share of each pattern among the pixels that have all their neighbours."""
    return _histograms(np.require(patches, np.uint16, ["C", "W"]), _BIN)


@numba.njit(cache=True, nogil=True)
def _histograms(patches: np.ndarray, bins: np.ndarray) -> np.ndarray:
    count, height, width = patches.shape
    out = np.zeros((count, 59))
    codes = np.empty(min(height, 64) * width, np.uint8)
    # Neighbours often share a code: spreading them over four tables lets the increments overlap.
    tallies = np.empty((4, 256), np.int64)
    for n in range(count):
        tallies[:] = 0
        for top in range(0, height - 2, 62):
            band = patches[n, top : top + 64]
            _encode(band.ravel(), width, codes)
            for y in range(len(band) - 2):
                row = codes[y * width :]
                for x in range(width - 2):
                    tallies[x & 3, row[x]] += 1
        for code in range(256):
            for table in range(4):
                out[n, bins[code]] += tallies[table, code]
    return out / ((height - 2) * (width - 2))


@numba.njit(cache=True, nogil=True)
def _encode(pixels: np.ndarray, width: int, codes: np.ndarray) -> None:
    """One long loop over joined rows vectorises best; the codes across a seam go unread."""
    above, level, below = pixels, pixels[width:], pixels[2 * width :]
    for i in range(len(below) - 2):
        centre = float(level[i + 1])
        east, north = level[i + 2] - centre, above[i + 1] - centre
        west, south = level[i] - centre, below[i + 1] - centre
        codes[i] = (
            (east >= 0)
            + 2 * (_CORNER * (above[i + 2] - centre) + _SIDE * (north + east) >= 0)
            + 4 * (north >= 0)
            + 8 * (_CORNER * (above[i] - centre) + _SIDE * (north + west) >= 0)
            + 16 * (west >= 0)
            + 32 * (_CORNER * (below[i] - centre) + _SIDE * (south + west) >= 0)
            + 64 * (south >= 0)
            + 128 * (_CORNER * (below[i + 2] - centre) + _SIDE * (south + east) >= 0)
        )
