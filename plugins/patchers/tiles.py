"""A regular grid of patches."""

import numpy as np
from pydantic import Field

import harness

from .geometry import lattice, require
from .spread import spread


class Tiles(harness.Patcher):
    """A one-slot sample for each tile of a regular grid that starts at the left top."""

    name = "tiles"
    default_for = "images"

    size: int = Field(128, ge=1)
    """The side of a tile in pixels."""
    stride: int = Field(0, ge=0)
    """The step from tile to tile; 0 means the size, so that tiles are adjacent."""
    cap: int = Field(32, ge=0)
    """The most tiles an image, drawn by the seed from all over it; 0 keeps all."""

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        require(image, self.size, self.size, f"a tile of size {self.size}")
        tops, lefts = (
            np.arange(0, n - self.size + 1, self.stride or self.size) for n in image.shape
        )
        corners = spread(lattice(tops, lefts).reshape(-1, 2), self.cap, rng)
        return harness.Layout(corners[:, None], self.size)


@harness.hookimpl
def harness_patchers() -> list[type[harness.Patcher]]:
    return [Tiles]
