"""The noise residual of Lukas, Fridrich and Goljan, as plain functions on arrays."""

import numpy as np

from .spread import QUIETEST, overall_spread
from .wavelet_kernels import decompose, keep_noise, reconstruct

LEAST_VARIANCE = 1 / 24
"""Rounding a noisy image leaves a variance of 1/12. With far less the image has no noise, and the
residual is the contour lines of its smooth scene, which correlation would magnify."""


def noise_residual(
    image: np.ndarray, levels: int, sigma: float, quietest: float = QUIETEST
) -> np.ndarray:
    """What a wavelet Wiener filter removes, given noise `sigma` times the image's own.

    The image's own is measured in its finest band, and is at least `quietest`.
    """
    # Rounding errors would otherwise grow with brightness, and could be correlated.
    noise = np.subtract(image, np.float32(image[::16].mean()), dtype=np.float32, order="C")
    pyramid = [decompose(noise)]
    while len(pyramid) < levels:
        pyramid.append(decompose(pyramid[-1][0]))
    variance = np.float32((sigma * overall_spread(pyramid[0][3], quietest)) ** 2)
    pyramid[-1][0] = 0
    while pyramid:
        bands = pyramid.pop()
        for detail in bands[1:]:
            keep_noise(detail, variance)
        reconstruct(bands, pyramid[-1][0] if pyramid else noise)
    # Row by row, which needs no copy and keeps the precision of float32 on a large image.
    if np.vecdot(noise, noise).mean() <= LEAST_VARIANCE * noise.shape[1]:
        noise[:] = 0
    return noise
