"""Pairs of images: which are compared, how they are stored, and what each one weighs.

The two images of a pair always come from different groups. Two scans of one page are alike
whichever devices made them, so such a pair would measure the content and not the source.
"""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple, Self

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.likelihood_ratio import Support

MOST_PAIRS = 10_000
"""Of a fold, or two for each image where that is more."""
NO_PARTNER = -1


class Pairs(NamedTuple):
    """Each array has one entry a pair."""

    first: np.ndarray
    second: np.ndarray
    """Indices of images."""
    similarity: np.ndarray
    log10_lr: np.ndarray
    """By a calibration that was fitted on the fold's training side."""
    same: np.ndarray
    """True when one device made both."""
    weights: np.ndarray

    @classmethod
    def of(cls, folds: Sequence[Fold], catalogue: Catalogue) -> Self:
        """The pairs of these folds of `verification`, together."""
        parts = []
        for fold in folds:
            partners = fold.arrays["partners"]
            rows, columns = np.nonzero(np.isin(partners, fold.tested))
            first, second = fold.tested[rows], partners[rows, columns]
            stored = (fold.arrays[name][rows, columns] for name in ("similarity", "log10_lr"))
            parts.append((first, second, *stored))
        first, second, similarity, log10_lr = map(np.concatenate, zip(*parts, strict=True))
        left, right = catalogue.labels[first], catalogue.labels[second]
        scores = similarity.astype(np.float64), log10_lr.astype(np.float64)
        return cls(first, second, *scores, left == right, pair_weights(left, right))

    def where(self, kept: np.ndarray) -> Self:
        return type(self)(*(column[kept] for column in self))


def compares_pairs(fold: Fold) -> bool:
    return "partners" in fold.arrays


def draw_partners(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A row for each image: the places of the images that it is paired with, or `NO_PARTNER`.

    These are all the pairs while they are few. Otherwise each image gets random partners, half
    of them from its own device.
    """
    count = len(labels)
    each = np.arange(count)
    if comb(count, 2) <= MOST_PAIRS:
        partners = np.where(each > each[:, None], each, NO_PARTNER)
    else:
        shape = count, max(MOST_PAIRS // count // 2, 1)
        order = np.argsort(labels, kind="stable")
        start = np.searchsorted(labels[order], labels)[:, None]
        size = np.bincount(labels)[labels][:, None]
        own = start + rng.integers(size, size=shape)
        other = (start + size + rng.integers(count - size, size=shape)) % count
        partners = order[np.hstack([own, other])]
    return np.where(groups[partners] == groups[:, None], NO_PARTNER, partners)


def pair_weights(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """From the pairs' labels: each device counts equally, and each pair of devices does."""
    kinds = np.minimum(left, right) * (1 + right.max(initial=0) + left.max(initial=0))
    _, places, counts = np.unique(kinds + np.maximum(left, right), False, True, True)
    return 1 / counts[places]


def support_of(
    first: np.ndarray, second: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> Support:
    """How many independent trials these pairs of images amount to.

    A trial takes two groups. A false match is a property of two devices, so different-source
    trials are also no more than the pairs of devices that were compared.
    """
    same = labels[first] == labels[second]

    def disjoint(kept: np.ndarray) -> int:
        return len(np.unique(groups[np.r_[first[kept], second[kept]]])) // 2

    compared = np.sort([labels[first[~same]], labels[second[~same]]], axis=0)
    return Support(disjoint(same), min(disjoint(~same), np.unique(compared, axis=1).shape[1]))
