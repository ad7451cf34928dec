"""Linking the images that show the same page or scene."""

from collections import Counter

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from harness.data.pack import Pack
from harness.data.related.candidates import alike_as_wholes, alike_in_parts
from harness.data.related.comparison import Comparer
from harness.data.related.descriptors import describe

TRIES = 6
"""After so many comparisons in vain, an image's other candidates are not tried."""


def find_links(pack: Pack, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of related images from different groups, and their distances.

    Images that are already linked through others are not compared, so the work is linear.
    """
    shapes = pack.shapes[:, 1:]
    descriptions = [describe(pack.image(index)) for index in range(len(pack))]
    comparer, linked = Comparer(pack.image, shapes), DisjointSet(range(len(pack)))
    grouped = np.bincount(groups)[groups] > 1
    pairs, distances = [], []
    for candidates in (
        alike_as_wholes(descriptions, shapes, groups),
        alike_in_parts(descriptions, groups),
    ):
        failures = Counter[int]()
        for candidate in candidates:
            pair = candidate.first, candidate.second
            if linked.connected(*pair) or max(failures[image] for image in pair) >= TRIES:
                continue
            glyphs = all(descriptions[image].glyph for image in pair)
            # Among very many crops of one letter, two match by chance and would join their pages.
            if glyphs and all(grouped[image] for image in pair):
                continue
            distance = comparer.distance(candidate, glyphs)
            if distance is None:
                failures.update(pair)
            else:
                linked.merge(*pair)
                pairs.append(pair)
                distances.append(distance)
    return np.array(pairs, np.int64).reshape(-1, 2), np.array(distances, float)
