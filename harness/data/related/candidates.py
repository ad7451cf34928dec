"""Pairs of images that may show the same thing, each with a rough alignment."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from harness.data.related.descriptors import (
    ORIENTATIONS,
    Description,
    best_orientation,
    without_orientation,
)
from harness.data.related.neighbours import nearest

WHOLE_CORRELATION, PATCH_CORRELATION = 0.8, 0.85
GLYPH_RATIO = 0.15
"""Crops of one letter are all alike, so a pair must be this much nearer than other neighbours."""
VOTES = 3
CELL = 16
"""Keypoint matches agree when their shifts fall into one cell of so many reduced pixels."""


class Candidate(NamedTuple):
    first: int
    second: int
    mapping: np.ndarray
    """A 3x3 matrix from (row, column, 1) in the first image to the second."""


def alike_as_wholes(
    descriptions: Sequence[Description], shapes: np.ndarray, groups: np.ndarray
) -> Iterator[Candidate]:
    """Copies at any size, and rescans. The most alike come first."""
    coefficients = np.array([each.whole for each in descriptions])
    vectors = without_orientation(coefficients).astype(np.float32)
    found, distances = nearest(vectors, groups, count=24, trees=6)
    usual = np.where(found < 0, 0, distances).max(axis=1, keepdims=True)
    glyph = np.array([[each.glyph] for each in descriptions])
    first, rank = np.nonzero((found >= 0) & (~glyph | (distances <= GLYPH_RATIO * usual)))
    first, second = _each_once(first, found[first, rank])
    correlations, orientations = best_orientation(coefficients, first, second)
    for pair in np.argsort(-correlations, kind="stable"):
        if correlations[pair] < WHOLE_CORRELATION:
            return
        a, b = shapes[first[pair]], shapes[second[pair]]
        linear = b[:, None] * ORIENTATIONS[orientations[pair]] / a
        yield Candidate(int(first[pair]), int(second[pair]), _affine(linear, (b - linear @ a) / 2))


def alike_in_parts(descriptions: Sequence[Description], groups: np.ndarray) -> Iterator[Candidate]:
    """Shifted, trimmed and overlapping images: several of their keypoints match at one shift."""
    coefficients = np.concatenate([each.patches for each in descriptions])
    keypoints = np.concatenate([each.keypoints for each in descriptions])
    images = np.repeat(np.arange(len(descriptions)), [len(each.patches) for each in descriptions])
    vectors = without_orientation(coefficients).astype(np.float32)
    found, _ = nearest(vectors, groups[images], count=3, trees=3)
    first, second = _each_once(np.nonzero(found >= 0)[0], found[found >= 0])
    correlations, orientations = best_orientation(coefficients, first, second)
    close = correlations > PATCH_CORRELATION
    first, second, orientations = first[close], second[close], orientations[close]

    a, b = keypoints[first], keypoints[second]
    scales = b[:, 2] / a[:, 2]
    linear = ORIENTATIONS[orientations] * scales[:, None, None]
    shifts = b[:, :2] - np.einsum("nij,nj->ni", linear, a[:, :2])
    poses = np.column_stack([images[first], images[second], orientations, a[:, 2], b[:, 2]])
    # Two grids, so that a cell's border does not divide the votes.
    cells = [np.floor(shifts / (CELL * b[:, 2:]) + offset) for offset in (0.25, 0.75)]
    keys = np.vstack(
        [np.column_stack([poses, cell, np.full(len(cell), i)]) for i, cell in enumerate(cells)]
    )
    _, members, cell_of, votes = np.unique(
        keys.astype(np.int32).view("V32").ravel(), True, True, True
    )
    sums = np.column_stack([np.bincount(cell_of, np.tile(axis, 2)) for axis in shifts.T])
    seen = set()
    for cell in np.argsort(-votes, kind="stable")[: np.count_nonzero(votes >= VOTES)]:
        match = members[cell] % len(first)
        pair = int(images[first[match]]), int(images[second[match]])
        if pair not in seen:
            seen.add(pair)
            yield Candidate(*pair, _affine(linear[match], sums[cell] / votes[cell]))


def _each_once(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    return np.divmod(np.unique(codes), 1 << 32)


def _affine(linear: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])
