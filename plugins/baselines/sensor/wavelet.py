"""The noise residual of Lukas, Fridrich and Goljan, as plain functions on arrays."""

import numpy as np
from numba import njit

from .spread import QUIETEST, overall_spread

_REACH = 4
"""Local variance is the least over square windows of radius 1 to this."""


def noise_residual(image: np.ndarray, levels: int, sigma: float) -> np.ndarray:
    """What a wavelet Wiener filter removes, given noise `sigma` times the image's own."""
    import pywt

    smooth, shapes, details = image.astype(np.float32), [], []
    # Rounding errors would otherwise grow with brightness, and could be correlated.
    smooth -= np.float32(image.mean())
    for _ in range(levels):
        shapes.append(smooth.shape)
        smooth, bands = pywt.dwt2(smooth, "db4")
        details.append(bands)
    variance = (sigma * overall_spread(details[0][2], QUIETEST)) ** 2
    noise = np.zeros_like(smooth)
    for height, width in reversed(shapes):
        bands = tuple(band * noise_share(band, variance) for band in details.pop())
        noise = pywt.idwt2((noise, bands), "db4")[:height, :width]
    # Rounding a noisy image leaves a variance of 1/12. With far less the image has no noise, and
    # the residual is the contour lines of its smooth scene, which correlation would magnify.
    return noise if noise.var() > 1 / 24 else np.zeros_like(noise)


def noise_share(band: np.ndarray, variance: float) -> np.ndarray:
    """The part of each coefficient that a Wiener filter takes for noise."""
    energy = np.pad(np.square(band, dtype=np.float32, order="C"), _REACH, mode="symmetric")
    return _share(energy, np.float32(variance))


def without_shared_patterns(fingerprint: np.ndarray) -> np.ndarray:
    """Flatten peaks of the spectrum: JPEG blocks and demosaicing belong to no one sensor."""
    from scipy import fft

    variance = float(fingerprint.var())
    if variance == 0:
        return fingerprint
    spectrum = fft.rfft2(fingerprint, norm="ortho")
    spectrum *= noise_share(np.abs(spectrum), variance)
    return fft.irfft2(spectrum, fingerprint.shape, norm="ortho")


@njit(cache=True, nogil=True, error_model="numpy")
def _share(energy: np.ndarray, variance: np.float32) -> np.ndarray:
    height, width = energy.shape[0] - 2 * _REACH, energy.shape[1] - 2 * _REACH
    share = np.full((height, width), np.inf, np.float32)
    tall, window = np.empty(energy.shape[1], np.float32), np.empty(width, np.float32)
    for y in range(height):
        least, middle = share[y], energy[y + _REACH]
        for x in range(len(tall)):
            tall[x] = middle[x]
        for radius in range(1, _REACH + 1):
            above, below = energy[y + _REACH - radius], energy[y + _REACH + radius]
            for x in range(len(tall)):
                tall[x] += above[x] + below[x]
            window[:] = 0
            for shift in range(_REACH - radius, _REACH + radius + 1):
                shifted = tall[shift:]
                for x in range(width):
                    window[x] += shifted[x]
            weight = np.float32(1 / (2 * radius + 1) ** 2)
            for x in range(width):
                least[x] = min(least[x], window[x] * weight)
        for x in range(width):
            least[x] = variance / max(least[x], variance)
    return share
