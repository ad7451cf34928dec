"""Aligning two images, and deciding whether they show the same thing."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from harness.data.related.candidates import Candidate
from harness.data.related.descriptors import halving, reduced

SIDE = 512
"""Images are compared after halving them to this size or less."""
RESCAN, FLAT_COPY, PART_COPY, GLYPH_COPY = 0.25, 0.15, 0.015, 0.001
"""The largest distance, 1 - correlation, between two images that show the same thing."""
UNALIGNED = 0.5
"""At this distance on a coarse level, the finer ones are not tried."""
LEAST_OVERLAP, FULL_OVERLAP = 0.1, 0.75
FLAT_CONTRAST = 0.02
DIFFERING_PIXELS, DIFFERING_SHARE = 150, 0.003
"""The smaller of the two may differ: less than a word in a form, more than a speck of dust."""
ALIASED = 0.1
"""Where even the typical detail differs by this much, only the coarsest level is evidence."""
_MARGIN = 3


class Agreement(NamedTuple):
    distance: float
    overlap: float
    """The share of the larger image that both show."""
    differs: bool
    """Whether one image has detail in some place where the other has not."""
    contrast: float
    """The strongest details, relative to the mean brightness."""


class Comparer:
    def __init__(self, read: Callable[[int], np.ndarray], shapes: np.ndarray) -> None:
        self._read, self._shapes = read, shapes
        self._picture = lru_cache(64)(self._load)
        self._detail = lru_cache(256)(self._band_pass)

    def distance(self, candidate: Candidate, glyph: bool) -> float | None:
        """How far the two images differ, or None if they are not related."""
        agreement = self.agreement(candidate)
        if agreement is None or agreement.differs:
            return None
        # Two prints of one letter or word are as alike as two scans of one page, and two flat
        # fields share their camera's dust. Such images are related only as copies.
        if glyph:
            limit = GLYPH_COPY
        elif agreement.overlap < FULL_OVERLAP:
            limit = PART_COPY
        elif agreement.contrast < FLAT_CONTRAST:
            limit = FLAT_COPY
        else:
            limit = RESCAN
        return agreement.distance if agreement.distance < limit else None

    def agreement(self, candidate: Candidate) -> Agreement | None:
        """Of the details, aligned from coarse to fine. None if they do not align."""
        first, second, mapping = candidate
        if abs(np.linalg.det(mapping)) < 1:  # Compare at the lower of the two resolutions.
            first, second, mapping = second, first, np.linalg.inv(mapping)
        shapes = self._shapes[[first, second]]
        scales = np.array([[1, 1], np.linalg.norm(mapping[:2, :2], axis=1)])
        factor = halving(tuple(shapes[0].tolist()), SIDE)
        coarsest = max(factor, halving(tuple(shapes[0].tolist()), 96))
        levels = []
        for step in range((coarsest // factor).bit_length()):
            sizes = np.rint(shapes / scales / (coarsest >> step)).astype(int).clip(min=1)
            a, b = self._detail(first, *sizes[0]), self._detail(second, *sizes[1])
            to_a, to_b = (np.diag([*ratio, 1]) for ratio in sizes / shapes)
            local = to_b @ mapping @ np.linalg.inv(to_a)
            aligned = _align(a, b, local, steps=2 if step else 4)
            if aligned is None:
                return None
            local, warped, distance = aligned
            mapping = np.linalg.inv(to_b) @ local @ to_a
            levels.append((a, b, warped, distance))
        differs, typical = _differences(a, warped)
        if typical > ALIASED:
            a, b, warped, distance = levels[0]
            differs, _ = _differences(a, warped)
        overlap = np.isfinite(a + warped).sum() / max(np.isfinite(a).sum(), np.isfinite(b).sum())
        contrast = np.nanquantile(abs(a), 0.998) / np.asarray(self._picture(first)).mean()
        return Agreement(distance, overlap, differs, contrast)

    def _load(self, index: int) -> Image.Image:
        image = self._read(index)
        return reduced(image, halving(image.shape, 2 * SIDE))

    def _band_pass(self, index: int, height: int, width: int) -> np.ndarray:
        """Without pixel noise and shading. The margin, where filters are unreliable, is NaN."""
        image = np.asarray(self._picture(index).resize((width, height), Image.Resampling.BILINEAR))
        smooth = ndimage.gaussian_filter(image, 1, radius=2)
        inner = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        detail = np.full_like(smooth, np.nan)
        detail[inner] = (smooth - ndimage.uniform_filter(smooth, 7))[inner]
        return detail


def _align(
    a: np.ndarray, b: np.ndarray, mapping: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """The mapping after Lucas-Kanade steps, `b` on the grid of `a`, and their distance."""
    if min(*a.shape, *b.shape) < 4 * _MARGIN:
        return None
    down, across = np.gradient(a)
    for step in range(steps + 1):
        warped = _warp(b, mapping, a.shape)
        shared = np.isfinite(warped + down + across)
        x, y = a[shared], warped[shared]
        if len(x) < LEAST_OVERLAP * min(a.size, b.size) or not (x.any() and y.any()):
            return None
        x_length, y_length = np.linalg.norm(x), np.linalg.norm(y)
        y = y * (x_length / y_length)
        distance = max(0.0, float(1 - x @ y / x_length**2))
        if step == steps or distance < GLYPH_COPY / 2:
            break
        rows, columns = np.array(np.nonzero(shared), np.float32) + 0.5
        slopes = down[shared], across[shared]
        jacobian = np.array(
            [slope * place for slope in slopes for place in (rows, columns, 1)], float
        )
        change = np.linalg.lstsq(jacobian @ jacobian.T, jacobian @ (x - y))[0]
        mapping = mapping @ (np.eye(3) + np.vstack([change.reshape(2, 3), np.zeros(3)]))
    return (mapping, warped * (x_length / y_length), distance) if distance < UNALIGNED else None


def _warp(image: np.ndarray, mapping: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    coefficients = mapping[[1, 0]][:, [1, 0, 2]].ravel().tolist()  # Pillow puts columns first.
    warped = Image.fromarray(image).transform(
        (shape[1], shape[0]),
        Image.Transform.AFFINE,
        coefficients,
        Image.Resampling.BILINEAR,
        fillcolor=np.nan,
    )
    return np.asarray(warped)


def _differences(a: np.ndarray, b: np.ndarray) -> tuple[bool, float]:
    """Whether some place differs clearly, and the median distance where there is detail."""
    # A difference in sharpness is no difference in content, so it is fitted and taken away.
    terms = np.array([a + b, *(ndimage.convolve1d(a + b, [1, -2, 1], axis) for axis in (0, 1))])
    # Nor is the shadow that a scanner casts at the edge of the page.
    shared = ndimage.minimum_filter(np.isfinite(terms).all(axis=0), min(a.shape) // 40 * 2 + 1)
    if not a[shared].any():
        return True, 1.0
    known = terms[:, shared]
    weights = np.linalg.lstsq(known @ known.T, known @ (a - b)[shared])[0]
    residual = a - b - np.tensordot(weights, terms, 1)
    error, energy = (
        ndimage.uniform_filter(np.where(shared, values, 0), 9)[shared]
        for values in (residual**2, a**2 + b**2)
    )
    detailed = energy > energy.mean() / 2
    typical = float(np.median(error[detailed] / energy[detailed]))
    # The better the rest agrees, the smaller a difference that counts.
    tolerance = min(0.4, 0.15 + 12 * typical)
    limit = tolerance * (energy + 0.1 * energy.mean()) + 3 * np.median(error)
    differing = np.count_nonzero(error > limit)
    return bool(differing > min(DIFFERING_PIXELS, DIFFERING_SHARE * len(error))), typical
