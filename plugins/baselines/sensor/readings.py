"""What an image shows at given pixels and columns. Nothing here sees a label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import harness

from .median import column_moments, median_3x3
from .spread import QUIETEST, spread

LIMIT = 8.0
"""No one image counts for more than this many times its noise: it may show a star or an edge."""
WHOLE_COLUMN = -1
"""The row of a column defect."""

_WINDOW = np.arange(-4, 5)


class Readings(NamedTuple):
    """Each array is (images, positions), in grey levels."""

    residual: np.ndarray
    intensity: np.ndarray
    """What the position would show if it were sound: the median around it."""
    noise: np.ndarray
    """How large the residual of a sound position is, there and in that image."""

    def at(self, positions: np.ndarray) -> "Readings":
        return Readings(*(values[:, positions] for values in self))

    def excess(self) -> np.ndarray:
        """The residual in units of noise, clipped."""
        return np.clip(self.residual / self.noise, -LIMIT, LIMIT)


def read(samples: harness.Samples, rows: np.ndarray, columns: np.ndarray) -> Readings:
    """Read pixels, and whole columns where the row is `WHOLE_COLUMN`."""
    values, lines = np.empty((3, len(samples), len(rows))), rows == WHOLE_COLUMN
    if lines.any():
        values[:, :, lines] = read_columns(samples).at(columns[lines])
    if not lines.all():
        _, _, height, width = samples.shape
        ys = np.clip(rows[~lines, None] + _WINDOW[:, None, None], 0, height - 1)
        xs = np.clip(columns[~lines, None] + _WINDOW, 0, width - 1)
        windows = ys * width + xs
        for index, (image, noise) in enumerate(with_noise(samples)):
            values[:, index, ~lines] = _pixel_readings(image.take(windows), noise)
    return Readings(*values)


def read_columns(samples: harness.Samples) -> Readings:
    """Read every column."""
    values = samples.features(lambda batch: np.stack([_profile(i) for i in batch[:, 0]]), "columns")
    return Readings(*values.transpose(1, 0, 2))


def with_noise(samples: harness.Samples) -> Iterator[tuple[np.ndarray, float]]:
    """Stream the images, each with the typical size of its residual."""
    noises = samples.features(lambda batch: np.array([[_noise(i)] for i in batch[:, 0]]), "noise")
    images = (np.ascontiguousarray(image) for batch in samples.batches() for image in batch[:, 0])
    return zip(images, noises[:, 0].tolist(), strict=True)


def _noise(image: np.ndarray) -> float:
    centres = np.arange(1, len(image) - 1, 1 + image.size // 16384)
    strip = image[centres + np.arange(-1, 2)[:, None]].reshape(3, -1)
    return float(spread(strip[1].astype(np.float32) - median_3x3(strip)[1], QUIETEST))


def _profile(image: np.ndarray) -> np.ndarray:
    # Clipped harder than a pixel, so that a few hot pixels do not make a defective column.
    limit = LIMIT / 2 * _noise(image)
    residual, square, intensity = column_moments(np.ascontiguousarray(image), limit)
    own = np.sqrt(np.maximum(square - residual**2, 0) / len(image))
    # Every column has its own slight gain, and a defect must stand out from those too.
    usual = spread(residual, QUIETEST / len(image) ** 0.5)
    return np.array([residual, intensity, np.maximum(own, usual)], np.float32)


def _pixel_readings(windows: np.ndarray, noise: float) -> Readings:
    """From (side, positions, side) pixels. Laid side by side, they are filtered as one image."""
    side, count, _ = windows.shape
    medians = median_3x3(windows.reshape(side, -1)).reshape(windows.shape)
    residuals = windows.astype(np.float32) - medians
    around = residuals[1:-1, :, 1:-1].transpose(1, 0, 2).reshape(count, -1)
    centre = np.s_[side // 2, :, side // 2]
    local = spread(np.delete(around, around.shape[1] // 2, axis=1), noise)
    return Readings(residuals[centre], medians[centre], local)
