"""Patches at fixed places: the corners and the centre."""

from typing import Literal

import numpy as np
from pydantic import Field

import harness

from .geometry import require

POSITIONS = ("lt", "rt", "rb", "lb", "c")


class Crops(harness.Patcher):
    size: int = Field(128, ge=1)
    """The side of a patch in pixels."""

    def five(self, image: np.ndarray, inset: int = 0) -> list[tuple[int, int]]:
        """The corners clockwise from the left top, moved inwards by `inset`, then the centre."""
        side = self.size + 2 * inset
        require(image, side, side, f"{self.name} at size {self.size}")
        rows, columns = image.shape[0] - self.size, image.shape[1] - self.size
        top, left, bottom, right = inset, inset, rows - inset, columns - inset
        return [
            (top, left),
            (top, right),
            (bottom, right),
            (bottom, left),
            (rows // 2, columns // 2),
        ]


class CropFive(Crops):
    """One sample of five slots: left top, right top, right bottom, left bottom and centre."""

    name = "crop-five"
    default_for = "slots"

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        return harness.Layout([self.five(image)], self.size)


class CropTen(Crops):
    """One sample of ten slots: those of crop-five, then each of them mirrored horizontally."""

    name = "crop-ten"

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        return harness.Layout([self.five(image) * 2], self.size, mirrored=(5, 6, 7, 8, 9))


class SpiralEight(Crops):
    """One sample of eight slots: the four corners, then those of the image inset by one patch."""

    name = "spiral-eight"

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        inner = self.five(image, inset=self.size)
        return harness.Layout([self.five(image)[:4] + inner[:4]], self.size)


class SingleCrop(Crops):
    """One patch, from a corner or the centre."""

    name = "single-crop"
    variants = tuple({"position": position} for position in POSITIONS)

    position: Literal["lt", "rt", "rb", "lb", "c"] = "c"
    """Left top, right top, right bottom, left bottom or centre."""

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        return harness.Layout([[self.five(image)[POSITIONS.index(self.position)]]], self.size)


@harness.hookimpl
def harness_patchers() -> list[type[harness.Patcher]]:
    return [CropFive, CropTen, SpiralEight, SingleCrop]
