"""Five sequential searches for feature subsets, and their vote."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

PLUS_MINUS = ((2, 1), (3, 2), (4, 3))
ROUNDING = 1e-11
"""A smaller improvement is taken for rounding error, which could make a floating search cycle."""


class Criterion(Protocol):
    """A subset of the features, at first empty, and how good it is."""

    chosen: np.ndarray
    value: float

    def best(self, add: bool, barred: int = -1) -> tuple[int, float]:
        """The best feature to add or to remove, other than `barred`, and the value after that."""

    def flip(self, feature: int) -> None:
        """Add the feature, or remove it when it is chosen."""


class BestSubsets:
    """The best subset that a search has met of each size. Both arrays are indexed by size."""

    def __init__(self, features: int) -> None:
        self.subsets = np.zeros((features + 1, features), bool)
        self.values = np.full(features + 1, -np.inf)

    def offer(self, criterion: Criterion) -> int:
        """Keep the current subset if it is the best of its size, and return its size."""
        size = int(np.count_nonzero(criterion.chosen))
        if criterion.value > self.values[size] + ROUNDING:
            self.subsets[size], self.values[size] = criterion.chosen, criterion.value
        return size


def plus_minus(criterion: Criterion, plus: int, minus: int) -> BestSubsets:
    """Add the best `plus` features one by one, remove the worst `minus`, and so on to the end."""
    features = len(criterion.chosen)
    found = BestSubsets(features)
    while True:
        for add in [True] * plus + [False] * minus:
            criterion.flip(criterion.best(add)[0])
            if found.offer(criterion) == features:
                return found


def floating(criterion: Criterion, forward: bool) -> BestSubsets:
    """After each step, step back while that beats the last value and the best of that size."""
    features = len(criterion.chosen)
    found = BestSubsets(features)
    for feature in () if forward else range(features):
        criterion.flip(feature)
    size = found.offer(criterion)
    while size != (features if forward else 1):
        moved, _ = criterion.best(forward)
        criterion.flip(moved)
        size = found.offer(criterion)
        while (size if forward else features - size) > 2:
            feature, value = criterion.best(not forward, barred=moved)
            record = found.values[size - 1 if forward else size + 1]
            if value <= max(criterion.value, record) + ROUNDING:
                break
            criterion.flip(feature)
            size = found.offer(criterion)
    return found


def votes(start: Callable[[], Criterion]) -> np.ndarray:
    """(size, feature): how many of the five searches hold the feature in their best subset."""
    searches = [plus_minus(start(), plus, minus) for plus, minus in PLUS_MINUS]
    searches += [floating(start(), forward) for forward in (True, False)]
    return np.array([found.subsets for found in searches]).sum(axis=0, dtype=np.int8)


def most_voted(vote_counts: np.ndarray, keep: int) -> np.ndarray:
    """The `keep` features with most votes at that size. Votes over all sizes settle a tie."""
    return np.sort(np.lexsort((-vote_counts.sum(axis=0), -vote_counts[keep]))[:keep])
