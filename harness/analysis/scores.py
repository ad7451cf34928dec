"""A result's ranking metric, by fold and by group: what the intervals and tests start from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from harness.analysis import inference
from harness.analysis.inference import ALPHA, Difference, GroupScores, Interval
from harness.core.records import Fold, Result
from harness.evaluation.decision import correctness
from harness.evaluation.metrics import metrics_of
from harness.evaluation.metrics.accuracy import BALANCED_ACCURACY

JACKKNIFE_BLOCKS = 100
"""More groups than this are left out several at a time, so that the time stays linear."""

FoldNumber = tuple[int, int]
"""(repeat, fold)"""


class Scores:
    """The ranking metric must be a fraction that is better when higher."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.metric = metrics_of(result)[0]
        self._folds = {(fold.repeat, fold.fold): fold for fold in result.folds}
        self._by_group: dict[tuple[FoldNumber, ...], GroupScores] = {}

    @property
    def by_fold(self) -> np.ndarray:
        return self._on(tuple(self._folds)).by_fold

    @cached_property
    def mean(self) -> float:
        """Over the folds. Rounded, so that the order of the sums cannot break a tie."""
        return round(self._on(tuple(self._folds)).mean, 12)

    @cached_property
    def provisional(self) -> bool:
        """True until it has tested the images once over, as one repeat of a k-fold does."""
        folds = self.result.folds
        if self.result.complete:
            return False
        if len(folds) < self.result.setup.protocol.per_repeat:
            return True
        return sum(len(fold.tested) for fold in folds[1:]) < folds[0].train_images

    def interval(self, alpha: float = ALPHA) -> Interval:
        _, low, high = inference.score_interval(self._on(tuple(self._folds)), alpha)
        return Interval(self.mean, low, high)

    def shared_folds(self, other: "Scores") -> tuple[FoldNumber, ...]:
        """The folds that both have, or none if any of them divides the images differently."""
        shared = tuple(number for number in self._folds if number in other._folds)
        if not all(self._folds[number].pairs_with(other._folds[number]) for number in shared):
            return ()
        return shared

    def minus(self, other: "Scores") -> Difference | None:
        """On the folds that they share; None when there are none."""
        if not (shared := self.shared_folds(other)):
            return None
        return inference.paired_difference(self._on(shared), other._on(shared))

    def _on(self, numbers: tuple[FoldNumber, ...]) -> GroupScores:
        if numbers not in self._by_group:
            self._by_group[numbers] = self._group_scores([self._folds[n] for n in numbers])
        return self._by_group[numbers]

    def _group_scores(self, folds: Sequence[Fold]) -> GroupScores:
        catalogue = self.result.catalogue
        tested = np.concatenate([fold.tested for fold in folds])
        labels, groups = catalogue.labels[tested], catalogue.groups[tested]
        fold_of = np.repeat(np.arange(len(folds)), [len(fold.tested) for fold in folds])
        weights = inference.balanced_weights(labels, fold_of)
        if self.metric is BALANCED_ACCURACY:
            values = correctness(np.concatenate([fold.scores for fold in folds]), labels)
        else:
            groups = groups % JACKKNIFE_BLOCKS
            values = np.concatenate([self._pseudo_values(fold) for fold in folds])
        return inference.group_scores(values, weights, groups, fold_of)

    def _pseudo_values(self, fold: Fold) -> np.ndarray:
        """For any metric: the jackknife's score of each image's group. Their mean is the fold's."""
        catalogue = self.result.catalogue
        whole = self.metric.compute(fold, catalogue)
        if whole is None or not 0 <= round(whole, 12) <= 1:
            raise ValueError(f"'{self.metric.name}' ranks, so must lie in [0, 1], but is {whole}")
        blocks = catalogue.groups[fold.tested] % JACKKNIFE_BLOCKS
        weights = inference.balanced_weights(catalogue.labels[fold.tested], np.zeros_like(blocks))
        values = np.zeros(len(blocks))
        for block in np.unique(blocks):
            kept = blocks != block
            rest = replace(fold, tested=fold.tested[kept], scores=fold.scores[kept])
            if kept.any() and (without := self.metric.compute(rest, catalogue)) is not None:
                values[~kept] = (whole - without) * weights[kept].sum() / weights[~kept].sum()
        return whole + values - weights @ values
