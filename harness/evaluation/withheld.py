"""What a fold stores when its test side has devices that its training side lacks.

In `Fold.scores`, a class that was withheld from training has minus infinity. `Fold.arrays` holds:

- For `open-set`: `distances` (images, classes), as `EmbeddingSpace.distances` gives them, with
  infinity for a withheld class.
- For `verification`: `partners`, `similarity` and `log10_lr`. Read them with `Pairs.of`.
"""

from functools import cached_property
from typing import Any

import numpy as np

from harness.core.dealing import classes_in_turn, deal_groups
from harness.core.digest import rng_of
from harness.core.method import Context, Method, Training
from harness.core.records import Fold
from harness.core.samples import Samples
from harness.evaluation.embedding import EmbeddingSpace, embed_images, embed_training
from harness.evaluation.likelihood_ratio import Calibration
from harness.evaluation.pairs import NO_PARTNER, draw_partners, pair_weights, support_of

INNER_SPLITS = 6


def has_withheld(fold: Fold) -> bool:
    """Whether the fold's training side lacked some of the classes."""
    return bool(np.isinf(fold.scores[:1]).any())


class WithheldScorer:
    """Fits the space and the calibration once, for any number of test sides."""

    def __init__(
        self, method: Method, fitted: Any, train: Training, context: Context, known: np.ndarray
    ) -> None:
        """`known` has, for each label of `train`, that class's index in the dataset."""
        self._method, self._fitted, self._context, self._known = method, fitted, context, known
        self._vectors, self._labels, self._groups = embed_training(method, fitted, train, context)
        self._space = EmbeddingSpace.fit(self._vectors, self._labels)

    def arrays(
        self, samples: Samples, owners: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> dict[str, np.ndarray]:
        """`owners` has each sample's image; `labels` and `groups` are of the dataset's images."""
        tested, vectors = embed_images(self._method, self._fitted, samples, owners, self._context)
        if np.isin(labels[tested], self._known).any():
            distances = np.full((len(tested), labels.max() + 1), np.inf, np.float32)
            distances[:, self._known] = self._space.distances(vectors)
            return {"distances": distances}
        # The same pairs for every method.
        partners = draw_partners(labels[tested], groups[tested], rng_of("pairs", tested))
        similarity = _similarities(self._space, vectors, partners)
        return {
            "partners": np.where(partners == NO_PARTNER, NO_PARTNER, tested[partners]),
            "similarity": similarity.astype(np.float32),
            "log10_lr": self._calibration.log10_lr(similarity).astype(np.float32),
        }

    @cached_property
    def _calibration(self) -> Calibration:
        rng = np.random.default_rng(self._context.seed)
        return calibrate_pairs(self._vectors, self._labels, self._groups, rng)


def calibrate_pairs(
    vectors: np.ndarray, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> Calibration:
    """From the training side alone, by repeating the protocol inside it.

    Devices that a space was fitted on lie further apart in it than new ones do. So each inner
    split fits a space of its own, and compares other devices on other groups.
    """
    classes = labels.max() + 1
    count = max(2, classes // 2)
    trials = []
    for withheld in classes_in_turn(classes, count, INNER_SPLITS, rng):
        unknown = np.isin(labels, withheld)
        apart = deal_groups(labels, groups, [1, 2], rng) == 0
        test = np.flatnonzero(unknown & (apart | ~np.isin(groups, groups[~unknown])))
        train = ~np.isin(groups, groups[test])
        if classes - count >= 2:
            train &= ~unknown
        if not train.any() or len(np.unique(labels[test])) < 2:
            continue
        space = EmbeddingSpace.fit(vectors[train], np.unique(labels[train], return_inverse=True)[1])
        partners = draw_partners(labels[test], groups[test], rng)
        rows, columns = np.nonzero(partners != NO_PARTNER)
        similarity = _similarities(space, vectors[test], partners)[rows, columns]
        trials.append((test[rows], test[partners[rows, columns]], similarity))
    if not trials:
        return Calibration(0.0, 0.0, 0.0, 0.0)
    first, second, scores = map(np.concatenate, zip(*trials, strict=True))
    support = support_of(first, second, labels, groups)
    left, right = labels[first], labels[second]
    return Calibration.fit(scores, left == right, support, pair_weights(left, right))


def _similarities(space: EmbeddingSpace, vectors: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Of each image with each of its partners, and 0 where it has none."""
    directions = space.directions(vectors)
    columns = [np.einsum("ij,ij->i", directions, directions[each]) for each in partners.T]
    return np.where(partners == NO_PARTNER, 0, np.transpose(columns))
