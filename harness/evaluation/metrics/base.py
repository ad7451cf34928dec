"""What a metric is, and the confusion matrix that most of them start from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.decision import answer_shares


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


def confusion(fold: Fold, catalogue: Catalogue) -> np.ndarray:
    """Counts of images, with the true class as the row. Integers, unless a tie is shared."""
    shares = answer_shares(fold.scores)
    counts = np.zeros((len(catalogue.classes),) * 2)
    np.add.at(counts, catalogue.labels[fold.tested], shares)
    return counts if (shares % 1).any() else counts.astype(np.int64)
