"""A sample for each line or column of patches, so that a slot's place varies between samples."""

import numpy as np
from pydantic import Field

import harness

from .geometry import lattice, require


class Strips(harness.Patcher):
    strips = True
    variants = [{"count": 5}, {"count": 10}]

    size: int = Field(128, ge=1)
    """The side of a patch in pixels."""
    count: int = Field(5, ge=1, le=1000)
    """The patches in a strip."""

    def along(self, length: int) -> np.ndarray:
        """Evenly spaced from edge to edge; a single patch lies in the middle."""
        room = length - self.size
        if self.count == 1:
            return np.array([room // 2])
        return np.arange(self.count) * room // (self.count - 1)

    def block(self, image: np.ndarray) -> np.ndarray:
        """The centred block of adjacent patches, line by line."""
        side = self.count * self.size
        require(
            image, side, side, f"a block of {self.count} x {self.count} patches of {self.size} px"
        )
        steps = np.arange(0, side, self.size)
        return lattice((image.shape[0] - side) // 2 + steps, (image.shape[1] - side) // 2 + steps)


class Line(Strips):
    """A sample for each full-width strip, from the top down, with patches evenly along it."""

    name = "line"
    variants = [*Strips.variants, {"count": 5, "first": 5}]

    first: int = Field(0, ge=0)
    """Keep only so many strips at the top; 0 keeps all."""

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        height, width = image.shape
        what = f"{self.count} distinct patches of {self.size} px in a line"
        require(image, self.size, self.size + self.count - 1, what)
        tops = np.arange(0, height - self.size + 1, self.size)[: self.first or None]
        return harness.Layout(lattice(tops, self.along(width)), self.size)


class Column(Strips):
    """A sample for each full-height strip, from left to right, with patches evenly along it."""

    name = "column"
    variants = [*Strips.variants, {"count": 5, "last": 5}]

    last: int = Field(0, ge=0)
    """Keep only so many strips at the right; 0 keeps all."""

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        height, width = image.shape
        what = f"{self.count} distinct patches of {self.size} px in a column"
        require(image, self.size + self.count - 1, self.size, what)
        lefts = np.arange(0, width - self.size + 1, self.size)[-self.last :]
        return harness.Layout(lattice(self.along(height), lefts).swapaxes(0, 1), self.size)


class CenterLine(Strips):
    """A sample for each line of a centred block of count x count adjacent patches."""

    name = "center-line"

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        return harness.Layout(self.block(image), self.size)


class CenterColumn(Strips):
    """A sample for each column of a centred block of count x count adjacent patches."""

    name = "center-column"

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        return harness.Layout(self.block(image).swapaxes(0, 1), self.size)


@harness.hookimpl
def harness_patchers() -> list[type[harness.Patcher]]:
    return [Line, Column, CenterLine, CenterColumn]
