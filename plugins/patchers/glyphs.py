"""Finding printed glyphs: connected marks of ink, of a letter's shape, on clean paper."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MIN_HEIGHT = 8
"""Smaller marks are specks, dots or halftone."""
MARGIN = 3
"""The pixels around a mark in which paper is expected."""
GRID = 16
"""Shapes are compared on a square of this side. The patches themselves are never resized."""


@dataclass(frozen=True)
class Page:
    """An image with its own grey levels of paper and ink, so that its depth does not matter."""

    pixels: np.ndarray
    paper: float
    ink: float
    noise: float

    @classmethod
    def of(cls, image: np.ndarray) -> Self:
        rows = image[:: max(1, image.size >> 20)].astype(np.int32)
        ink, paper = np.quantile(rows, [0.0005, 0.85])
        steps = np.abs(np.diff(rows, axis=1, append=rows[:, -1:]))
        return cls(image, float(paper), float(ink), float(np.median(steps[rows >= paper])))

    def has_ink(self) -> bool:
        """Whether the darkest parts stand out as print does, and not as shading or noise."""
        return self.paper - self.ink > max(0.3 * self.paper, 6 * self.noise, 16)

    def darkness(self, box: np.ndarray, margin: int = 0) -> np.ndarray:
        """From 0 on paper to 1 in ink."""
        top, left, height, width = box
        rows = slice(max(0, top - margin), top + height + margin)
        columns = slice(max(0, left - margin), left + width + margin)
        return (self.paper - self.pixels[rows, columns]) / (self.paper - self.ink)

    def marks(self) -> np.ndarray:
        """(top, left, height, width) of each connected mark that is tall enough for a glyph."""
        from scipy import ndimage

        if not self.has_ink():
            return np.empty((0, 4), int)
        labels, _ = ndimage.label(self.pixels < round((self.paper + self.ink) / 2), np.ones((3, 3)))
        boxes = [
            (rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start)
            for rows, columns in ndimage.find_objects(labels)
            if rows.stop - rows.start >= MIN_HEIGHT
        ]
        return np.array(boxes, int).reshape(-1, 4)

    def is_glyph(self, box: np.ndarray) -> bool:
        height, width = box[2:]
        if not height / 12 <= width <= 2 * height:  # Rules, and letters that have run together.
            return False
        if 2 * width > height and (self.darkness(box) > 0.5).mean() > 0.72:  # Dots and blots.
            return False
        around = self.darkness(box, MARGIN)
        return bool((np.abs(around) < 0.2).sum() > 0.5 * (around < 0.5).sum())  # Pictures.

    def shape(self, box: np.ndarray) -> np.ndarray:
        """A unit vector: its product with another is the correlation of the two glyphs."""
        darkness = self.darkness(box, 1).clip(0, 1)
        down, across = (_resampling(length) for length in darkness.shape)
        small = (down @ darkness @ across.T).ravel()
        small -= small.mean()
        return small / max(float(np.linalg.norm(small)), 1e-9)


def _resampling(length: int) -> np.ndarray:
    """Gaussian weights from `length` pixels to the grid; the blur evens out ragged edges."""
    distance = np.arange(GRID)[:, None] + 0.5 - (np.arange(length) + 0.5) * GRID / length
    weights = np.exp(-0.5 * (distance / 0.8) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)
