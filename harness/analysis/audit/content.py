"""What the images show: which content occurs in several classes, and which in only one."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from harness.analysis.audit.measures import BORDER_SHARE

SIDE = 64
FAINT = 0.025
"""Structure with less contrast than this share of the brightness may be a device's own."""
DARK = 80
"""A darker image counts as this bright, so that its noise does not pass for a scene."""
SAME = 0.5
"""The least correlation between two thumbnails of the same content."""
MARGIN = 0.05
"""Correlations that differ by less are taken as equal."""
CANDIDATES = 2
"""How many of a class's images are aligned with an image, beside one of its own group."""


@dataclass(frozen=True)
class Content:
    shared: np.ndarray
    """(images, classes): true for each other class that shows an image's content too."""
    exclusive: np.ndarray
    """True for an image whose content recurs in other groups of its class, and in no other."""


def thumbnail_side(shortest_side: int) -> int:
    return int(np.clip(shortest_side // 4 * 2, 4, SIDE))


def thumbnail(image: np.ndarray, side: int) -> np.ndarray:
    """The scene without its border and shading, as a share of its brightness."""
    from scipy.ndimage import gaussian_filter

    top, left = (length // BORDER_SHARE for length in image.shape)
    inner = image[top : image.shape[0] - top, left : image.shape[1] - left].astype(np.float32)
    small = np.asarray(Image.fromarray(inner).resize((side, side), Image.Resampling.BOX))
    detail = gaussian_filter(small, 0.6) - gaussian_filter(small, 3)
    return detail / max(small.mean(), DARK)


def normalised(thumbnails: np.ndarray, faint: float) -> np.ndarray:
    """With a standard deviation of 1, except those with less contrast than `faint`."""
    return thumbnails / np.maximum(thumbnails.std(axis=(1, 2), keepdims=True), faint)


def compare_content(thumbnails: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Content:
    """Content is shared where another class matches an image as well as its own class does."""
    best = best_matches(normalised(thumbnails, FAINT), labels, groups)
    is_own = labels[:, None] == np.arange(best.shape[1])
    own = best[is_own]
    shared = ~is_own & (best >= SAME) & (best >= own[:, None] - MARGIN)
    other = np.where(is_own, 0, best).max(axis=1)
    return Content(shared, (own >= SAME) & (other < own - MARGIN))


def best_matches(thumbnails: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(images, classes): the highest correlation with an image of the class, over small shifts.

    In an image's own class, its own group is left out.
    """
    from scipy.fft import irfft2, rfft2
    from scipy.ndimage import gaussian_filter

    count, side, _ = thumbnails.shape
    coarse = gaussian_filter(thumbnails, (0, 1.5, 1.5))[:, ::2, ::2].reshape(count, -1)
    coarse /= np.linalg.norm(coarse, axis=1, keepdims=True) + 1e-9
    alike, spectra = coarse @ coarse.T, rfft2(thumbnails)
    shifts = np.arange(-(side // 8), side // 8 + 1)
    same_group = groups[:, None] == groups
    left_out = same_group & (labels[:, None] == labels)
    alike[left_out] = -np.inf
    best = np.zeros((count, labels.max() + 1))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        nearest = np.argsort(-alike[:, members], axis=1)[:, :CANDIDATES]
        of_group = (alike[:, members] + 2 * same_group[:, members]).argmax(axis=1)
        for others in members[np.column_stack([nearest, of_group]).T]:
            surface = irfft2(spectra * spectra[others].conj(), (side, side))
            peak = surface[:, shifts][:, :, shifts].max(axis=(1, 2)) / side**2
            peak[left_out[np.arange(count), others]] = 0
            best[:, label] = np.maximum(best[:, label], peak)
    return best
