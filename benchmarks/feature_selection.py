"""Both floating searches beside mlxtend's, with the same criterion, on one core."""

from collections.abc import Iterator

import numpy as np
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from benchmarks.rows import Row, timed
from benchmarks.svm import simulated_features
from harness.kits.features.searches import floating
from harness.kits.features.separability import TraceCriterion, scatter

SAMPLES, FEATURES = 2000, 100


class Unfitted(BaseEstimator):
    """The criterion needs no classifier, but mlxtend asks for one."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> "Unfitted":
        return self


def rows() -> Iterator[Row]:
    x, labels = simulated_features(SAMPLES, FEATURES)

    def ours() -> list[list[int]]:
        total, means, price = scatter(x, labels)
        searches = [
            floating(TraceCriterion(total, means, price), forward) for forward in (True, False)
        ]
        return [np.flatnonzero(row).tolist() for found in searches for row in found.subsets[1:]]

    def plain() -> list[list[int]]:
        total, means, price = scatter(x, labels)

        # mlxtend is handed column numbers as data, so that it too computes the scatter once.
        def trace(_: Unfitted, numbers: np.ndarray, y: np.ndarray) -> float:
            columns = numbers[0]
            part = means[:, columns].T
            solved = np.linalg.solve(total[np.ix_(columns, columns)], part)
            return float(np.sum(part * solved)) - price * len(columns)

        subsets = []
        for forward in True, False:
            search = SequentialFeatureSelector(
                Unfitted(), "best", forward, floating=True, scoring=trace, cv=0
            ).fit(np.arange(FEATURES)[None], np.zeros(1))
            subsets += [sorted(search.subsets_[k]["feature_idx"]) for k in range(1, FEATURES + 1)]
        return subsets

    with threadpool_limits(1):
        ours()
        our_time, our_subsets = timed(ours)
        plain_time, plain_subsets = timed(plain, rounds=1)
    yield Row(
        f"floating selection, both ways, {SAMPLES:,} x {FEATURES} simulated, one core",
        "mlxtend, same criterion",
        plain_time,
        our_time,
        target=100,
        agrees=our_subsets == plain_subsets,
    )
