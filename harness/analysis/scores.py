"""A result's ranking metric, by fold and by group: what the intervals and tests start from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from harness.analysis import inference
from harness.analysis.inference import ALPHA, Difference, GroupScores, Interval
from harness.analysis.jackknife import Jackknife
from harness.core.records import Fold, Result
from harness.evaluation.decision import correctness
from harness.evaluation.metrics import metrics_of
from harness.evaluation.metrics.accuracy import BALANCED_ACCURACY

JACKKNIFE_BLOCKS = 100
"""More groups than this are left out several at a time, so that the time stays linear."""

FoldNumber = tuple[int, int]
"""(repeat, fold)"""


class Scores:
    """The ranking metric must be a fraction."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.metric = metrics_of(result)[0]
        self._folds = {(fold.repeat, fold.fold): fold for fold in result.folds}
        self._by_group: dict[tuple[FoldNumber, ...], GroupScores] = {}
        self._jackknives: dict[tuple[FoldNumber, ...], Jackknife] = {}

    @cached_property
    def tested_classes(self) -> int:
        """A second set, or another condition, may lack some classes. All count before any fold."""
        catalogue, folds = self.result.catalogue, self.result.folds
        if not folds:
            return len(catalogue.classes)
        return len(np.unique(catalogue.labels[np.concatenate([fold.tested for fold in folds])]))

    @property
    def chance(self) -> float:
        """What guessing scores, such as always naming one of the tested classes."""
        return self.metric.chance or 1 / self.tested_classes

    @property
    def by_group(self) -> GroupScores:
        if self.metric.measure:
            return self._jackknife(tuple(self._folds)).pseudo_values()
        return self._on(tuple(self._folds))

    @property
    def by_fold(self) -> np.ndarray:
        if self.metric.measure:
            catalogue = self.result.catalogue
            return np.array([self.metric.compute(fold, catalogue) for fold in self.result.folds])
        return self._on(tuple(self._folds)).by_fold

    @cached_property
    def mean(self) -> float:
        """Over the folds. Rounded, so that the order of the sums cannot break a tie."""
        if self.metric.measure:
            return round(self._jackknife(tuple(self._folds)).value, 12)
        return round(self._on(tuple(self._folds)).mean, 12)

    @property
    def merit(self) -> float:
        """The mean, with the sign that makes higher better."""
        return self.metric.sign * self.mean

    @cached_property
    def provisional(self) -> bool:
        """True until it has tested the images once over, as one repeat of a k-fold does."""
        folds = self.result.folds
        if self.result.complete:
            return False
        if len(folds) < self.result.setup.protocol.per_repeat:
            return True
        if self.metric.measure:
            return False
        return sum(len(fold.tested) for fold in folds[1:]) < folds[0].train_images

    def interval(self, alpha: float = ALPHA) -> Interval:
        if self.metric.measure:
            perfect = 0.0 if self.metric.lower_is_better else 1.0
            _, low, high = self._jackknife(tuple(self._folds)).interval(self.chance, perfect, alpha)
        else:
            _, low, high = inference.score_interval(self._on(tuple(self._folds)), alpha)
        return Interval(self.mean, low, high)

    def beats_chance(self, alpha: float = ALPHA) -> bool:
        _, low, high = self.interval(alpha)
        return high < self.chance if self.metric.lower_is_better else low > self.chance

    def shared_folds(self, other: "Scores") -> tuple[FoldNumber, ...]:
        """The folds that both have, or none if any of them divides the images differently."""
        shared = tuple(number for number in self._folds if number in other._folds)
        if not all(self._folds[number].pairs_with(other._folds[number]) for number in shared):
            return ()
        return shared

    def minus(self, other: "Scores") -> Difference | None:
        """Its lead on the folds that they share: positive when it is better. None without any."""
        if not (shared := self.shared_folds(other)):
            return None
        first, second = (other, self) if self.metric.lower_is_better else (self, other)
        if self.metric.measure:
            return first._jackknife(shared).minus(second._jackknife(shared))
        return inference.paired_difference(first._on(shared), second._on(shared))

    def _jackknife(self, numbers: tuple[FoldNumber, ...]) -> Jackknife:
        if numbers not in self._jackknives:
            folds = [self._folds[number] for number in numbers]
            self._jackknives[numbers] = Jackknife.of(self.metric, folds, self.result.catalogue)
        return self._jackknives[numbers]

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
