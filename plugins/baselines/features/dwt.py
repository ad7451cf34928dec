"""The four sub-bands of one Haar wavelet step."""

import numba
import numpy as np

from .levels import unit
from .moments import describe

BANDS = ("approximation", "horizontal", "vertical", "diagonal")
STATISTICS = ("std", "skewness", "kurtosis")
NAMES = [f"{band}_{name}" for band in BANDS for name in STATISTICS]


def dwt(patches: np.ndarray) -> np.ndarray:
    """Three statistics of each sub-band. An odd last row or column is left out."""
    scale = (0.5 / unit(patches)) ** np.arange(1, 5)
    of = describe(_mean_powers(np.require(patches, np.uint16, ["C", "W"])) * scale)
    return np.stack([of[name] for name in STATISTICS], axis=-1).reshape(len(patches), -1)


@numba.njit(cache=True, nogil=True)
def _mean_powers(patches: np.ndarray) -> np.ndarray:
    count, height, width = len(patches), patches.shape[1] // 2, patches.shape[2] // 2
    out = np.zeros((count, 4, 4))
    bands, origins = np.empty((4, width)), np.empty(4)
    for n in range(count):
        for y in range(height):
            upper, lower = patches[n, 2 * y], patches[n, 2 * y + 1]
            for x in range(width):
                a, b = np.float64(upper[2 * x]), np.float64(upper[2 * x + 1])
                c, d = np.float64(lower[2 * x]), np.float64(lower[2 * x + 1])
                bands[0, x], bands[1, x] = a + b + c + d, a + b - c - d
                bands[2, x], bands[3, x] = a - b + c - d, a - b - c + d
            for band in range(4):
                # Powers about a band's first value keep their digits on a bright, quiet patch.
                if y == 0:
                    origins[band] = bands[band, 0]
                first = second = third = fourth = 0.0
                for x in range(width):
                    value = bands[band, x] - origins[band]
                    square = value * value
                    first += value
                    second += square
                    third += square * value
                    fourth += square * square
                for power, total in enumerate((first, second, third, fourth)):
                    out[n, band, power] += total / (height * width)
    return out
