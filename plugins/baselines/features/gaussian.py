"""What a Gaussian blur removes, at three scales."""

import numpy as np

from .filtering import Bank, gaussian_kernel
from .residuals import STATISTICS, residual_statistics

SIGMAS = (0.5, 1, 2)
NAMES = [f"{sigma}_{name}" for sigma in SIGMAS for name in STATISTICS[:7]]

_MARGIN = 8
_KERNELS = np.stack([gaussian_kernel(sigma, _MARGIN) for sigma in SIGMAS])
_SAME = np.eye(2 * _MARGIN + 1)[_MARGIN]
_DOWN = Bank(np.vstack([_KERNELS, _SAME])[:, None, :, None])
_ACROSS = Bank(
    np.stack([np.vstack([-_KERNELS * own[:, None], _SAME]) for own in np.eye(3)])[:, :, None]
)


def gaussian(patches: np.ndarray) -> np.ndarray:
    """Seven statistics of the patch minus each blur."""
    table = residual_statistics(patches, 3, _MARGIN, lambda piece: _ACROSS(_DOWN(piece.pixels)))
    return table[..., :7].reshape(len(patches), -1)
