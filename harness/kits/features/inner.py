"""Grouped folds inside the training side, on a capped subsample of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.core.dealing import deal_groups

FOLDS = 3
MOST_SAMPLES = 2400
MOST_OF_A_CLASS = 500
FEWEST_OF_A_CLASS = 9


@dataclass(frozen=True)
class InnerFolds:
    """Rows of the training side, as (fit, check) pairs, each sorted by class.

    A check holds only classes that its fit has seen. With too few groups there are no pairs.
    """

    splits: list[tuple[np.ndarray, np.ndarray]]

    @classmethod
    def draw(cls, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Self:
        rows = subsample(labels, quota(int(labels.max()) + 1), rng)
        fold = deal_groups(labels[rows], groups[rows], [1] * FOLDS, rng)
        splits = []
        for held in range(FOLDS):
            fit, check = rows[fold != held], rows[fold == held]
            seen = np.unique(labels[fit])
            check = check[np.isin(labels[check], seen)]
            if len(seen) > 1 and len(check):
                splits.append((fit, check))
        checked = {label for _, check in splits for label in labels[check].tolist()}
        # The recall of a single class would reward a model that always names it.
        return cls(splits if len(checked) > 1 else [])

    @property
    def checked(self) -> np.ndarray:
        """The rows of all checks, in order."""
        return np.concatenate([check for _, check in self.splits])

    def shares(self, labels: np.ndarray) -> np.ndarray:
        """What each checked row adds to the balanced accuracy when it is right."""
        truth = labels[self.checked]
        counts = np.bincount(truth)
        return 1 / (counts[truth] * np.count_nonzero(counts))


def quota(classes: int) -> int:
    """How many samples of each class the inner folds use."""
    return min(max(MOST_SAMPLES // classes, FEWEST_OF_A_CLASS), MOST_OF_A_CLASS)


def subsample(labels: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `most` random rows of each class, sorted by class."""
    shuffled = rng.permutation(len(labels))
    rows = shuffled[np.argsort(labels[shuffled], kind="stable")]
    return rows[np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows]) < most]
