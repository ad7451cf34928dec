"""Metrics that are a mean over the classes that a fold tests."""

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.decision import ROUNDING
from harness.evaluation.metrics.base import Metric, confusion


def macro_f1(fold: Fold, catalogue: Catalogue) -> float:
    counts = confusion(fold, catalogue)
    true, named = counts.sum(axis=1), counts.sum(axis=0)
    tested = true > 0
    return (2 * counts.diagonal()[tested] / (true + named)[tested]).mean()


def auroc(fold: Fold, catalogue: Catalogue) -> float | None:
    """Each class against the rest, by that class's score. None when only one class is tested."""
    labels = catalogue.labels[fold.tested]
    tested = np.unique(labels).tolist()
    if len(tested) < 2:
        return None
    return float(np.mean([area_under_roc(fold.scores[:, c], labels == c) for c in tested]))


def area_under_roc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The share of pairs in which the positive scores higher. A tie counts half.

    Scores that differ only by rounding tie: otherwise a constant score, averaged over more samples
    in one class than in another, would seem to separate them.
    """
    order = np.argsort(scores)
    rising = scores[order]
    is_higher = np.diff(rising, prepend=rising[0]) > ROUNDING * np.abs(rising)
    levels = is_higher.cumsum()
    positives = np.bincount(levels, positive[order])
    negatives = np.bincount(levels) - positives
    beaten = negatives.cumsum() - negatives / 2
    return float(positives @ beaten / (positives.sum() * negatives.sum()))


MACRO_F1 = Metric("macro_f1", "macro F1", macro_f1)
AUROC = Metric("auroc", "AUROC", auroc)
