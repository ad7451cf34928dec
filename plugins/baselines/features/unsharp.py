"""What a 3x3 unsharp filter adds, in three shapes."""

import numpy as np

from .filtering import Bank
from .residuals import STATISTICS, residual_statistics

ALPHAS = (0, 0.5, 1)
"""The weight of the corner neighbours; the side neighbours have the rest."""
NAMES = [f"{alpha}_{name}" for alpha in ALPHAS for name in STATISTICS[:7]]

_ADDED = Bank(
    np.stack(
        [
            np.array([[[-a, a - 1, -a], [a - 1, 4, a - 1], [-a, a - 1, -a]]]) / (1 + a)
            for a in ALPHAS
        ]
    )
)


def unsharp(patches: np.ndarray) -> np.ndarray:
    """Seven statistics of each sharpened patch minus the patch."""
    table = residual_statistics(patches, 3, 1, lambda piece: _ADDED(piece.pixels))
    return table[..., :7].reshape(len(patches), -1)
