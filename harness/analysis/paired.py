"""Comparing results fold by fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from harness.analysis.stats import ALPHA, Difference, holm, paired_test
from harness.analysis.summary import balanced_scores, design
from harness.errors import InputError
from harness.store.records import Result

Scores = dict[tuple[int, int], tuple[str, float]]
Designs = dict[tuple[str, ...], tuple[float, int]]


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
    return _test(first, second, _scores(first), _scores(second), {})


def all_pairs(results: Sequence[Result]) -> dict[tuple[int, int], Pair]:
    """Every pair that shares its folds, by place, with Holm's adjustment over them all."""
    scores = [_scores(result) for result in results]
    designs: Designs = {}
    tests = {}
    for i, j in combinations(range(len(results)), 2):
        try:
            tests[i, j] = _test(results[i], results[j], scores[i], scores[j], designs)
        except Unpaired:
            continue
    adjusted = holm([test.p for test in tests.values()])
    return {at: Pair(*at, tests[at], p) for at, p in zip(tests, adjusted, strict=True)}


def _scores(result: Result) -> Scores:
    scores = zip(result.folds, balanced_scores(result).tolist(), strict=True)
    return {(fold.repeat, fold.fold): (fold.split, score) for fold, score in scores}


def _test(first: Result, second: Result, a: Scores, b: Scores, designs: Designs) -> Difference:
    common = [at for at in a if at in b]
    if not common or any(a[at][0] != b[at][0] for at in common):
        raise Unpaired(
            f"'{first.setup.title}' and '{second.setup.title}' were not tested on the same folds, "
            "so they cannot be paired. Run both with the same data, protocol, grouping and seed."
        )
    splits = tuple(a[at][0] for at in common)
    if splits not in designs:
        folds = [fold for fold in first.folds if (fold.repeat, fold.fold) in b]
        designs[splits] = design(folds, first.catalogue)
    return paired_test([a[at][1] - b[at][1] for at in common], *designs[splits])
