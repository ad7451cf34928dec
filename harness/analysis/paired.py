"""Comparing results fold by fold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from harness.analysis.stats import ALPHA, Difference, holm, nearly_constant, paired_test, sign_test
from harness.analysis.summary import balanced_scores, design
from harness.core.errors import InputError
from harness.core.records import Result

Places = tuple[tuple[int, int], ...]
"""(repeat, fold) of some folds."""


class Unpaired(InputError):
    """Two results were not tested on the same folds."""


@dataclass(frozen=True)
class Pair:
    """The results at two places of a ranking. The difference is `first` minus `second`."""

    first: int
    second: int
    difference: Difference
    p_holm: float

    @property
    def significant(self) -> bool:
        return self.p_holm < ALPHA

    @property
    def sign(self) -> int:
        """1 when `first` is better, -1 when `second` is, and 0 when they cannot be told apart."""
        return self.significant * (1 if self.difference.mean > 0 else -1)

    def reversed(self) -> "Pair":
        d = self.difference
        t = None if d.t is None else -d.t
        mirror = Difference(-d.mean, -d.high, -d.low, d.p, d.folds, t, d.better, d.equal, d.worse)
        return Pair(self.second, self.first, mirror, self.p_holm)


def compare_pair(first: Result, second: Result) -> Difference:
    """Balanced accuracy of `first` minus `second` on the folds that both have, or `Unpaired`."""
    return _Side(first).minus(_Side(second))


def all_pairs(results: Sequence[Result]) -> dict[tuple[int, int], Pair]:
    """Every pair that shares its folds, by place, with Holm's adjustment over them all."""
    sides = [_Side(result) for result in results]
    tests = {}
    for i, j in combinations(range(len(sides)), 2):
        with suppress(Unpaired):
            tests[i, j] = sides[i].minus(sides[j])
    adjusted = holm([test.p for test in tests.values()])
    return {at: Pair(*at, tests[at], p) for at, p in zip(tests, adjusted, strict=True)}


class _Side:
    """A result in comparisons. It meets many others on the same folds, so it keeps its sums."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.folds = {(fold.repeat, fold.fold): fold for fold in result.folds}
        self.scores = dict(zip(self.folds, balanced_scores(result).tolist(), strict=True))
        self.design = cache(self._design)
        self.by_group = cache(self._by_group)

    def minus(self, other: "_Side") -> Difference:
        common = tuple(at for at in self.folds if at in other.folds)
        if not common or any(self.folds[at].split != other.folds[at].split for at in common):
            raise Unpaired(
                f"'{self.result.setup.title}' and '{other.result.setup.title}' were not tested on "
                "the same folds, so they cannot be paired. Run both with the same data, protocol, "
                "grouping and seed."
            )
        leads = [self.scores[at] - other.scores[at] for at in common]
        ratio, _, distinct = self.design(common)
        test = paired_test(leads, ratio, distinct=distinct)
        if test and not nearly_constant(leads):
            return test
        exact = sign_test(self.by_group(common) - other.by_group(common), len(common))
        if test is None:
            return exact
        low, high = min(test.low, exact.low), max(test.high, exact.high)
        return Difference(test.mean, low, high, max(test.p, exact.p), len(common))

    def _design(self, common: Places) -> tuple[float, int, int]:
        return design([self.folds[at] for at in common], self.result.catalogue)

    def _by_group(self, common: Places) -> np.ndarray:
        """Each tested group's part of the balanced accuracy, scaled so that it is their mean."""
        catalogue = self.result.catalogue
        credit, seen = np.zeros((2, len(catalogue.labels)))
        for fold in (self.folds[at] for at in common):
            labels = catalogue.labels[fold.tested]
            counts = np.bincount(labels)
            right = fold.scores.argmax(axis=1) == labels
            credit[fold.tested] += right / (counts[labels] * np.count_nonzero(counts))
            seen[fold.tested] = 1
        parts = np.bincount(catalogue.groups, credit)[np.bincount(catalogue.groups, seen) > 0]
        return parts * len(parts) / len(common)
