"""What a metric is, and the confusion matrix that most of them start from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.decision import answer_shares

Measure = Callable[[np.ndarray], float | None]
"""A metric on the images that a mask over the catalogue keeps. None where it is not defined."""


@dataclass(frozen=True)
class Metric:
    name: str
    """Its key in `harness results` and in MLflow."""
    title: str
    """Its heading in a table."""
    compute: Callable[[Fold, Catalogue], float | None]
    """None where it is not defined."""
    percent: bool = True
    """Whether it is a fraction that tables show as a percentage."""
    tabulated: Callable[[Catalogue], bool] = lambda catalogue: True
    """Whether it is worth a column in the ranking of such data."""
    lower_is_better: bool = False
    chance: float | None = None
    """What guessing scores, for a metric that ranks. None stands for one in the classes."""
    measure: Callable[[Sequence[Fold], Catalogue], Measure] | None = None
    """For a metric whose value on several folds is not the mean of its value on each."""

    @classmethod
    def over_folds(
        cls,
        name: str,
        title: str,
        measure: Callable[[Sequence[Fold], Catalogue], Measure],
        **more: Any,
    ) -> Self:
        def compute(fold: Fold, catalogue: Catalogue) -> float | None:
            return measure([fold], catalogue)(np.ones(len(catalogue.labels), bool))

        return cls(name, title, compute, measure=measure, **more)

    @property
    def sign(self) -> int:
        """The factor that makes higher values the better ones."""
        return -1 if self.lower_is_better else 1

    def over(self, folds: Sequence[Fold], catalogue: Catalogue) -> float | None:
        """Its value on these folds together."""
        if self.measure and folds:
            value = self.measure(folds, catalogue)(np.ones(len(catalogue.labels), bool))
            return None if value is None else float(value)
        values = [value for fold in folds if (value := self.compute(fold, catalogue)) is not None]
        return float(np.mean(values)) if values else None


def confusion(fold: Fold, catalogue: Catalogue) -> np.ndarray:
    """Counts of images, with the true class as the row. Integers, unless a tie is shared."""
    shares = answer_shares(fold.scores)
    counts = np.zeros((len(catalogue.classes),) * 2)
    np.add.at(counts, catalogue.labels[fold.tested], shares)
    return counts if (shares % 1).any() else counts.astype(np.int64)
