"""The contract of a patcher plugin."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from harness.core.component import Component, Kind

DefaultFor = Literal["images", "crops", "slots"]
"""Ordinary images, ready-cut crops, or methods that read several slots jointly."""


@dataclass(frozen=True)
class Layout:
    """Where one image is cut."""

    corners: ArrayLike
    """The (top, left) pixel of each patch, with shape (samples, slots, 2)."""
    size: int | tuple[int, int]
    """The side of a patch, or its (height, width)."""
    mirrored: Sequence[int] = ()
    """The slots whose patch is flipped left to right."""


class Patcher(Component):
    """Says where to cut an image. It never sees a label."""

    kind: ClassVar[Kind] = "patcher"
    strips: ClassVar[bool] = False
    """True when each sample is a strip, of which a network's epoch takes one an image."""

    default_for: ClassVar[DefaultFor | None] = None
    """Set by the built-in patchers that are used where a grid names none."""

    @abstractmethod
    def locate(self, image: np.ndarray, rng: np.random.Generator) -> Layout:
        """Place the patches on a read-only 2-D image, with as many slots on every image.

        Raise `Inapplicable` when they do not fit; the core adds the file's name.
        """
