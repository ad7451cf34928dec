"""Ways to change an image that keep its size and depth."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image

from harness.core.digest import seed_of
from harness.data.pixels import pixel_hash

SHRINK = 32


def erase(image: np.ndarray) -> np.ndarray:
    """Keep the scene and lose the fine traces. A blur is not enough: a fingerprint survives it."""
    height, width = image.shape
    small = Image.fromarray(image.astype(np.float32)).resize(
        (max(1, width // SHRINK), max(1, height // SHRINK)), Image.Resampling.BOX
    )
    return like(image, np.asarray(small.resize((width, height), Image.Resampling.BICUBIC)))


def like(image: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(0, np.iinfo(image.dtype).max).astype(image.dtype)


def _level(image: np.ndarray) -> float:
    """One of 256 grey levels over the range that the image uses."""
    return (
        1.0 if image.dtype == np.uint8 else max(1.0, (2 ** int(image.max()).bit_length() - 1) / 255)
    )


def _jpeg(quality: int, image: np.ndarray) -> np.ndarray:
    stream, level = io.BytesIO(), _level(image)
    Image.fromarray(np.rint(image / np.float32(level)).astype(np.uint8)).save(
        stream, "JPEG", quality=quality
    )
    return like(image, np.asarray(Image.open(stream), np.float32) * level)


def _noise(levels: float, image: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(seed_of("noise", pixel_hash(image)))
    return like(
        image, image + rng.standard_normal(image.shape, np.float32) * levels * _level(image)
    )


def _shift(pixels: int, image: np.ndarray) -> np.ndarray:
    return np.pad(image, (pixels, 0), mode="reflect")[:-pixels, :-pixels]


ALTERATIONS: dict[str, dict[str, Callable[[np.ndarray], np.ndarray]]] = {
    "jpeg": {f"at quality {q}": partial(_jpeg, q) for q in (95, 75)},
    "noise": {f"with noise of {n} grey levels": partial(_noise, n) for n in (2, 8)},
    "shift": {f"shifted by {p} px": partial(_shift, p) for p in (1, 4)},
}
