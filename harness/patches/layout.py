"""Asking a patcher where to cut one image, checking its answer, and cutting."""

from dataclasses import dataclass

import numpy as np

from harness.core.digest import rng_of
from harness.core.errors import Inapplicable
from harness.core.patcher import Patcher
from harness.core.samples import ArraySource, Samples


@dataclass(frozen=True)
class Placed:
    """A layout that is known to lie inside its image."""

    corners: np.ndarray
    height: int
    width: int
    mirrored: tuple[int, ...] = ()


def place(patcher: Patcher | None, image: np.ndarray, seed: int, pixel_hash: bytes) -> Placed:
    """No patcher means the whole image. The randomness follows the pixels, never name or label."""
    if patcher is None:
        return Placed(np.zeros((1, 1, 2), np.int64), image.shape[0], image.shape[1])
    layout = patcher.locate(image, rng_of("patches", seed, pixel_hash))
    corners = np.asarray(layout.corners)
    height, width = np.broadcast_to(layout.size, 2).tolist()
    if height > image.shape[0] or width > image.shape[1]:
        raise Inapplicable(
            f"a {width}x{height} px patch is larger than the {image.shape[1]}x{image.shape[0]} px "
            "image; choose a smaller size"
        )
    if not corners.size:
        raise Inapplicable("it finds no patch there")
    if corners.ndim != 3 or corners.shape[2] != 2 or corners.dtype.kind not in "iu":
        raise ValueError(
            f"{patcher.name}.locate gave corners of {corners.dtype} {corners.shape}; "
            "it must give integers with shape (samples, slots, 2)"
        )
    room = np.subtract(image.shape, (height, width))
    outside = ((corners < 0) | (corners > room)).any(axis=2)
    if outside.any() or min(height, width) < 1:
        top, left = corners[outside][0] if outside.any() else corners[0, 0]
        raise ValueError(
            f"{patcher.name}.locate puts a {width}x{height} px patch at top {top}, left {left}, "
            f"outside the {image.shape[1]}x{image.shape[0]} px image; keep top within 0 to "
            "height - size, and left within 0 to width - size"
        )
    return Placed(corners.astype(np.int64), height, width, tuple(layout.mirrored))


def cut_image(image: np.ndarray, placed: Placed) -> np.ndarray:
    """Pixels of (samples, slots, height, width), or (samples, slots, 3, height, width)."""
    size = (placed.height, placed.width)
    windows = np.lib.stride_tricks.sliding_window_view(image, size, axis=(-2, -1))
    windows = np.moveaxis(windows, (-4, -3), (0, 1))
    patches = windows[placed.corners[..., 0], placed.corners[..., 1]]
    for slot in placed.mirrored:
        patches[:, slot] = patches[:, slot, ..., ::-1]
    return patches


def samples_of(image: np.ndarray, placed: Placed, *, jointly: bool) -> Samples:
    """What a method is handed of one image that is in memory."""
    slots = placed.corners.shape[1] if jointly else 1
    patches = cut_image(image, placed)
    pixels = patches.reshape(-1, slots, *patches.shape[2:])
    return Samples(
        ArraySource(pixels), np.arange(len(pixels)), placed.corners.reshape(-1, slots, 2)
    )
