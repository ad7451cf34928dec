"""Approximate nearest neighbours in n log n time, by random projection trees."""

from collections.abc import Iterator

import numpy as np

LEAF = 400


def nearest(
    vectors: np.ndarray, owners: np.ndarray, count: int, trees: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each vector of length 1, `count` near ones of other owners, and 1 - their cosine.

    The nearest comes first. Where there are too few, the distance is infinite.
    """
    found = np.full((len(vectors), count), -1, np.int32)
    distances = np.full(found.shape, np.inf, np.float32)
    rng = np.random.default_rng(0)
    for _ in range(trees if len(vectors) > LEAF else 1):
        for leaf, points in _leaves(vectors, rng):
            within = 1 - points @ points.T
            within[owners[leaf, None] == owners[leaf]] = np.inf
            # A neighbour that an earlier tree found must not be counted twice.
            positions = np.searchsorted(leaf, found[leaf]).clip(max=len(leaf) - 1)
            rows, columns = np.nonzero(leaf[positions] == found[leaf])
            within[rows, positions[rows, columns]] = np.inf
            both = np.hstack([distances[leaf], within])
            best = np.argpartition(both, count, axis=1)[:, :count]
            earlier = np.take_along_axis(found[leaf], best.clip(max=count - 1), axis=1)
            distances[leaf] = np.take_along_axis(both, best, axis=1)
            found[leaf] = np.where(best < count, earlier, leaf[(best - count).clip(min=0)])
    found[np.isinf(distances)] = -1
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(found, order, axis=1), np.take_along_axis(distances, order, axis=1)


def _leaves(
    vectors: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The sorted indices and the vectors of each leaf."""
    pending = [np.arange(len(vectors))] if len(vectors) else []
    while pending:
        indices = pending.pop()
        points = vectors[indices]
        if len(indices) <= LEAF:
            yield indices, points
            continue
        one, other = points[rng.choice(len(points), 2, replace=False)]
        order = np.argpartition(points @ (one - other), len(points) // 2)
        pending += [indices[np.sort(half)] for half in np.array_split(order, 2)]
