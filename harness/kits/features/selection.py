"""Selection by fusion: which columns of the training side to keep."""

from dataclasses import dataclass
from functools import cache, partial
from math import ceil
from typing import Any

import numpy as np

from harness.core.errors import Inapplicable
from harness.kits.features import estimators, searches, svm
from harness.kits.features.inner import InnerFolds
from harness.kits.features.kernel import scale_gamma
from harness.kits.features.separability import TraceCriterion, scatter

SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1)
"""The shares of the features that `keep=auto` tries."""
MOST_FOR_A_SCORER = 40


def check_criterion(criterion: str, features: int) -> None:
    if criterion != "trace" and features > MOST_FOR_A_SCORER:
        raise Inapplicable(
            f"criterion={criterion} fits a classifier for every subset, so it takes at most "
            f"{MOST_FOR_A_SCORER} features, not {features}. Use criterion=trace."
        )


@dataclass(frozen=True)
class Fusion:
    """Selects among the columns of standardised training features."""

    x: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    criterion: str
    classifier: Any
    """A scikit-learn classifier, or None for the untuned SVM."""
    rng: np.random.Generator

    def select(self, keep: int) -> np.ndarray:
        if keep >= self.x.shape[1]:
            return np.arange(self.x.shape[1])
        return searches.most_voted(self._votes(slice(None)), keep)

    def best_size(self) -> int:
        """The smallest number of features with the best accuracy on inner folds.

        Each inner fold selects anew: selecting once on all rows would favour small subsets.
        """
        features, folds = self.x.shape[1], InnerFolds.draw(self.labels, self.groups, self.rng)
        if not folds.splits or features < 2:
            return features
        sizes = sorted({ceil(share * features) for share in SHARES})
        predictions = []
        for fit, check in folds.splits:
            vote_counts = self._votes(fit)
            subsets = [searches.most_voted(vote_counts, size) for size in sizes]
            predictions.append([self._predict(fit, check, columns) for columns in subsets])
        right = np.concatenate(predictions, axis=1) == self.labels[folds.checked]
        return sizes[int((right @ folds.shares(self.labels)).round(9).argmax())]

    def _votes(self, rows: slice | np.ndarray) -> np.ndarray:
        x, labels = self.x[rows], self.labels[rows]
        if self.criterion == "trace":
            return searches.votes(partial(TraceCriterion, *scatter(x, labels)))
        from sklearn.svm import SVC

        check_criterion(self.criterion, x.shape[1])
        folds = InnerFolds.draw(labels, self.groups[rows], self.rng)
        if not folds.splits:
            raise Inapplicable(
                f"criterion={self.criterion} needs more groups for its inner folds. "
                "Use criterion=trace."
            )
        classifier = SVC(C=svm.DEFAULT_C) if self.classifier is None else self.classifier
        value_of = cache(estimators.cross_validated(classifier, self.criterion, x, labels, folds))
        return searches.votes(lambda: estimators.FunctionCriterion(value_of, x.shape[1]))

    def _predict(self, fit: np.ndarray, check: np.ndarray, columns: np.ndarray) -> np.ndarray:
        known, new = self.x[np.ix_(fit, columns)], self.x[np.ix_(check, columns)]
        if self.classifier is not None:
            return estimators.fit(self.classifier, known, self.labels[fit]).predict(new)
        classes, labels = np.unique(self.labels[fit], return_inverse=True)
        state = svm.fit_exact(known, labels, svm.DEFAULT_C, scale_gamma(len(columns)))
        return classes[svm.score(state, new).argmax(axis=1)]
