"""The two shortcuts that only a method in colour can take: their measures and their removal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.analysis.audit.measures import quiet_band_power
from harness.data.colour import LUMA
from harness.patches.degrade import grey_level, to_depth

MOST_GAIN = 2
"""Of a colour transfer. More would magnify colour noise to match a class with bolder colours."""


def balance(part: np.ndarray) -> np.ndarray:
    """Of red and of blue less grey: the mean, the spread, and how each changes with brightness."""
    chroma, grey = _chroma(part).reshape(2, -1), _grey(part).ravel() / grey_level(part)
    grey -= grey.mean()
    slopes = chroma @ grey / len(grey) / (grey.std() + 1)
    return np.concatenate([chroma.mean(axis=1), chroma.std(axis=1), slopes])


def detail(part: np.ndarray) -> np.ndarray:
    """Their power in each band of frequency, in the plainest blocks."""
    return np.log(np.concatenate([quiet_band_power(plane) for plane in _chroma(part)]) + 0.05)


def moments(part: np.ndarray) -> np.ndarray:
    """(4, 3): the mean of red, green and blue, then their covariance."""
    values = part.reshape(3, -1)
    return np.vstack([values.mean(axis=1), np.cov(values) + grey_level(part) ** 2 * np.eye(3) / 12])


@dataclass(frozen=True)
class KeepingGrey:
    """A step applied to the colours alone."""

    step: Callable[[np.ndarray], np.ndarray]

    def __call__(self, image: np.ndarray) -> np.ndarray:
        changed = self.step(image)
        return to_depth(changed + (_grey(image) - _grey(changed)), image.dtype)

    def __str__(self) -> str:
        return f"{self.step} of the colours alone"


class ColourTransfer:
    """The linear map that gives one class the `moments` of another with the least change."""

    def __init__(self, source: np.ndarray, reference: np.ndarray) -> None:
        root = _with_eigenvalues(source[1:], np.sqrt)
        inverse = np.linalg.inv(root)
        matrix = inverse @ _with_eigenvalues(root @ reference[1:] @ root, np.sqrt) @ inverse
        self.matrix = _with_eigenvalues(matrix, lambda gains: np.minimum(gains, MOST_GAIN))
        self.offset = reference[0] - self.matrix @ source[0]

    def __call__(self, image: np.ndarray) -> np.ndarray:
        mixed = np.tensordot(self.matrix.astype(np.float32), image, 1)
        return mixed + self.offset.astype(np.float32)[:, None, None]

    def __str__(self) -> str:
        return "a linear correction"


def _with_eigenvalues(matrix: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * change(values.clip(0)) @ vectors.T


def _grey(image: np.ndarray) -> np.ndarray:
    """Not rounded."""
    return np.tensordot(np.array(LUMA, np.float32) / sum(LUMA), image, 1)


def _chroma(part: np.ndarray) -> np.ndarray:
    return (part[::2] - _grey(part)) / grey_level(part)
