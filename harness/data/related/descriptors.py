"""Short descriptions of an image, and of the surroundings of its keypoints.

Each is a square of low DCT coefficients with length 1. A flip or a quarter turn of the image only
changes their signs or transposes them, so one description serves all eight orientations.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft, ndimage

CROP_SIDE = 224
"""The largest side that ready-cut crops usually have."""
WHOLE_ORDER, PATCH_ORDER = 12, 6
KEYPOINT_SIDE = 320
KEYPOINTS = (48, 16)
"""At most so many on an image that was halved down to KEYPOINT_SIDE, and halved once more."""
_PATCH = np.arange(-14, 15, 4)
_FLIPS = list(product((1, -1), repeat=2))
ORIENTATIONS = np.array(
    [[[y, 0], [0, x]] for y, x in _FLIPS] + [[[0, x], [y, 0]] for y, x in _FLIPS], float
)
"""Each maps (row, column) in one image to the other, both measured from the centre."""


class Description(NamedTuple):
    whole: np.ndarray
    patches: np.ndarray
    keypoints: np.ndarray
    """The row, column and reduction factor of each patch, in the image's own pixels."""
    glyph: bool
    """Whether it is a small crop with only a few separate shapes, as that of a letter is."""


def describe(image: np.ndarray) -> Description:
    factor = halving(image.shape, KEYPOINT_SIDE)
    picture = reduced(image, factor)
    thumbnail = np.asarray(picture.resize((24, 24), Image.Resampling.BILINEAR))
    patches, keypoints = [np.empty((0, PATCH_ORDER, PATCH_ORDER), np.float16)], [np.empty((0, 3))]
    if max(image.shape) > CROP_SIDE:
        for step, count in enumerate(KEYPOINTS):
            found, places = _patches(np.asarray(picture.reduce(2**step)), count)
            patches.append(_coefficients(found, PATCH_ORDER))
            keypoints.append(
                np.column_stack([places + 0.5, np.ones(len(places))]) * factor * 2**step
            )
    whole = _coefficients(thumbnail, WHOLE_ORDER)
    glyph = max(image.shape) <= CROP_SIDE and _shape_count(np.asarray(picture)) <= 8
    return Description(
        whole, np.concatenate(patches), np.concatenate(keypoints, dtype=np.float32), glyph
    )


def halving(shape: tuple[int, ...], side: int) -> int:
    """The power of two that brings the longer side down to at most `side`."""
    return 2 ** ((max(shape) - 1) // side).bit_length()


def reduced(image: np.ndarray, factor: int) -> Image.Image:
    """Means of blocks, in floating point. A large image is converted a band at a time."""
    rows = factor * max(1, 2**20 // (factor * image.shape[1]))
    bands = (image[top : top + rows].astype(np.float32) for top in range(0, len(image), rows))
    if factor == 1:
        return Image.fromarray(np.concatenate(list(bands)))
    return Image.fromarray(np.concatenate([Image.fromarray(b).reduce(factor) for b in bands]))


def without_orientation(coefficients: np.ndarray) -> np.ndarray:
    """Vectors that are equal for all orientations of an image."""
    rows, columns = np.triu_indices(coefficients.shape[1])
    upper, lower = abs(coefficients[:, rows, columns]), abs(coefficients[:, columns, rows])
    off_diagonal = rows != columns
    return np.hstack([np.maximum(upper, lower), np.minimum(upper, lower)[:, off_diagonal]])


def best_orientation(
    coefficients: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the highest correlation and the index of the orientation that gives it."""
    order = np.arange(coefficients.shape[1])
    signs = np.array([np.outer(y**order, x**order).ravel() for y, x in _FLIPS], np.float32).T
    best, which = np.empty(len(first), np.float32), np.empty(len(first), np.int8)
    for start in range(0, len(first), 10_000):
        part = slice(start, start + 10_000)
        a, b = (coefficients[side[part]].astype(np.float32) for side in (first, second))
        scores = np.hstack([(a * c).reshape(len(a), -1) @ signs for c in (b, b.swapaxes(1, 2))])
        best[part], which[part] = scores.max(axis=1), scores.argmax(axis=1)
    return best, which


def _shape_count(image: np.ndarray) -> int:
    smooth = ndimage.uniform_filter(image, 3)
    ink = abs(smooth - np.median(smooth))
    return max(ndimage.label(ink > share * ink.max())[1] for share in (0.2, 0.5))


def _patches(image: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Around the strongest light and dark blobs."""
    smooth = ndimage.uniform_filter(ndimage.uniform_filter(image, 5), 3)
    strength = abs(smooth - ndimage.uniform_filter(smooth, 11))
    peaks = (strength == ndimage.maximum_filter(strength, 11)) & (strength > 0.01)
    margin = _PATCH[-1]
    places = np.argwhere(peaks[margin:-margin, margin:-margin]) + margin
    places = places[np.argsort(-strength[*places.T], kind="stable")[:count]]
    rows, columns = places[:, 0, None, None] + _PATCH[:, None], places[:, 1, None, None] + _PATCH
    return smooth[rows, columns], places


def _coefficients(squares: np.ndarray, order: int) -> np.ndarray:
    """Weighted by frequency, since smooth shading is much the same in unrelated images."""
    low = fft.dctn(squares, axes=(-2, -1))[..., :order, :order]
    low = low * np.sqrt(np.hypot(*np.ogrid[:order, :order]))
    length = np.linalg.norm(low, axis=(-2, -1), keepdims=True)
    return (low / np.maximum(length, 1e-6)).astype(np.float16)
