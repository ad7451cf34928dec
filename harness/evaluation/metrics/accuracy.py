"""How often the answer is right."""

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.decision import correctness
from harness.evaluation.metrics.base import Metric


def accuracy(fold: Fold, catalogue: Catalogue) -> float:
    return correctness(fold.scores, catalogue.labels[fold.tested]).mean()


def balanced_accuracy(fold: Fold, catalogue: Catalogue) -> float:
    """The mean recall of the classes that the fold tests."""
    labels = catalogue.labels[fold.tested]
    tested, right = np.bincount(labels), np.bincount(labels, correctness(fold.scores, labels))
    return (right[tested > 0] / tested[tested > 0]).mean()


BALANCED_ACCURACY = Metric("balanced_accuracy", "balanced accuracy", balanced_accuracy)
ACCURACY = Metric("accuracy", "per image", accuracy)
SAMPLE_ACCURACY = Metric("sample_accuracy", "per sample", lambda fold, _: fold.sample_accuracy)
