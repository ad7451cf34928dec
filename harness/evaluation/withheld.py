"""What a fold stores when its test side has devices that its training side lacks.

In `Fold.scores`, a class that was withheld from training has minus infinity. `Fold.arrays` holds:

- For `open-set`: `distances` (images, classes), as `EmbeddingSpace.distances` gives them, with
  infinity for a withheld class. For a method with an `own_threshold`, they are instead how
  far each score falls short of that.
- For `verification`: `partners`, `similarity` and `log10_lr`. Read them with `Pairs.of`.
"""

from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from harness.core.dealing import classes_in_turn, deal_groups
from harness.core.digest import rng_of
from harness.core.method import Context, Method, Training
from harness.core.records import Fold
from harness.core.samples import Samples
from harness.evaluation.decision import fuse
from harness.evaluation.embedding import EmbeddingSpace, embed_images, embed_training, similarity
from harness.evaluation.likelihood_ratio import Calibration, Support
from harness.evaluation.pairs import NO_PARTNER, draw_partners, pair_weights, support_of

INNER_SPLITS = 15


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
        self._train = train

    def arrays(
        self,
        samples: Samples,
        scores: np.ndarray,
        owners: np.ndarray,
        labels: np.ndarray,
        groups: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """`scores` and `owners` are of each sample, and `labels` and `groups` of every image."""
        if np.isin(labels[owners], self._known).any():
            known = self._distances(samples, scores[:, self._known], owners)
            distances = np.full((len(known), scores.shape[1]), np.inf, np.float32)
            distances[:, self._known] = known
            return {"distances": distances}
        tested, vectors = embed_images(self._method, self._fitted, samples, owners, self._context)
        # The same pairs for every method.
        partners = draw_partners(labels[tested], groups[tested], rng_of("pairs", tested))
        alike = _similarities(self._space, vectors, partners)
        return {
            "partners": np.where(partners == NO_PARTNER, NO_PARTNER, tested[partners]),
            "similarity": alike.astype(np.float32),
            "log10_lr": self._calibration.log10_lr(alike).astype(np.float32),
        }

    def _distances(self, samples: Samples, scores: np.ndarray, owners: np.ndarray) -> np.ndarray:
        method, fitted = self._method, self._fitted
        order = np.argsort(owners, kind="stable")
        by_image = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)
        thresholds = [method.own_threshold(fitted, samples[rows]) for rows in by_image]
        if None not in thresholds:
            return np.array(thresholds)[:, None] - fuse(scores, owners)[1]
        _, vectors = embed_images(method, fitted, samples, owners, self._context)
        return self._space.distances(vectors)

    @cached_property
    def _training(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return embed_training(self._method, self._fitted, self._train, self._context)

    @cached_property
    def _space(self) -> EmbeddingSpace:
        return EmbeddingSpace.fit(*self._training)

    @cached_property
    def _calibration(self) -> Calibration:
        return calibrate_pairs(*self._training, np.random.default_rng(self._context.seed))


def calibrate_pairs(
    vectors: np.ndarray, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> Calibration:
    """From the training side alone, by repeating the protocol inside it.

    Devices that a space was fitted on lie further apart in it than new ones do. So each inner
    split fits a space of its own, and compares other devices on other groups. With fewer than
    four devices it can only hold out groups, and then claims as little for either hypothesis.
    """
    classes, distinct = labels.max() + 1, np.unique(groups)
    count = max(2, classes // 3)
    withholds = classes - count >= 2
    turns = classes_in_turn(classes, count, INNER_SPLITS, rng)
    if comb(classes, count) <= INNER_SPLITS:
        turns = list(np.array(list(combinations(range(classes), count))))
    # A network has features that respond to one of its training devices alone. Standardised
    # without that device, they would put it further out than any new device lies.
    spread, trials = vectors.std(axis=0), []
    for withheld in turns:
        unknown = np.isin(labels, withheld)
        if withholds:
            apart = np.isin(groups, rng.permutation(distinct)[: max(len(distinct) // 4, 2)])
            test = np.flatnonzero(unknown & (apart | ~np.isin(groups, groups[~unknown])))
            train = ~unknown & ~np.isin(groups, groups[test])
        else:
            train = deal_groups(labels, groups, [1, 1], rng) == 0
            test = np.flatnonzero(unknown & ~train)
        if not train.any() or len(np.unique(labels[test])) < 2:
            continue
        known = np.unique(labels[train], return_inverse=True)[1]
        space = EmbeddingSpace.fit(vectors[train], known, spread=spread)
        partners = draw_partners(labels[test], groups[test], rng)
        rows, columns = np.nonzero(partners != NO_PARTNER)
        alike = _similarities(space, vectors[test], partners)[rows, columns]
        trials.append((test[rows], test[partners[rows, columns]], alike))
    if not trials:
        return Calibration(0.0, 0.0, 0.0, 0.0)
    first, second, scores = map(np.concatenate, zip(*trials, strict=True))
    support = support_of(first, second, labels, groups)
    if not withholds:
        support = Support(min(support), min(support))
    left, right = labels[first], labels[second]
    return Calibration.fit(scores, left == right, support, pair_weights(left, right))


def _similarities(space: EmbeddingSpace, vectors: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Of each image with each of its partners, and 0 where it has none."""
    points = space.points(vectors)
    products = np.transpose([np.einsum("ij,ij->i", points, points[each]) for each in partners.T])
    squares = np.einsum("ij,ij->i", points, points)
    alike = similarity(products, squares[:, None], squares[partners])
    return np.where(partners == NO_PARTNER, 0, alike)
