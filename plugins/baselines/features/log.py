"""The Laplacian of Gaussian, at three scales."""

import numpy as np

from .filtering import Bank, gaussian_kernel
from .residuals import STATISTICS, residual_statistics

SIGMAS = (0.5, 1, 2)
NAMES = [f"{sigma}_{name}" for sigma in SIGMAS for name in STATISTICS[:7]]

_MARGIN = 8


def _banks() -> tuple[Bank, Bank]:
    square = np.arange(-_MARGIN, _MARGIN + 1) ** 2
    down, across = np.zeros((6, 1, len(square), 1)), np.zeros((3, 6, 1, len(square)))
    for k, sigma in enumerate(SIGMAS):
        blur = gaussian_kernel(sigma, _MARGIN)
        # The sampled Gaussian's variance stands for sigma^2, so that flat grey gives no response.
        curve = blur * (square - blur @ square) / sigma**4
        down[2 * k : 2 * k + 2, 0, :, 0] = blur, curve
        across[k, 2 * k : 2 * k + 2, 0] = curve, blur
    return Bank(down), Bank(across)


_DOWN, _ACROSS = _banks()


def log(patches: np.ndarray) -> np.ndarray:
    """Seven statistics of each response."""
    table = residual_statistics(patches, 3, _MARGIN, lambda piece: _ACROSS(_DOWN(piece.pixels)))
    return table[..., :7].reshape(len(patches), -1)
