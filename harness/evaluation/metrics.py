"""What one fold's scores amount to, per image."""

import numpy as np

from harness.core.records import Catalogue, Fold


def confusion(fold: Fold, catalogue: Catalogue) -> np.ndarray:
    """Counts of images, with the true class as the row."""
    classes = len(catalogue.classes)
    cells = catalogue.labels[fold.tested] * classes + fold.scores.argmax(axis=1)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def fold_metrics(fold: Fold, catalogue: Catalogue) -> dict[str, float]:
    """Accuracies and timings; with ordered classes, also how far off in time the answers are."""
    counts = confusion(fold, catalogue)
    present = counts.sum(axis=1) > 0
    metrics = {
        "accuracy": counts.trace() / counts.sum(),
        "balanced_accuracy": (counts.diagonal()[present] / counts.sum(axis=1)[present]).mean(),
        "sample_accuracy": fold.sample_accuracy,
        "fit_seconds": fold.fit_seconds,
        "score_seconds": fold.score_seconds,
    }
    if catalogue.ordered:
        periods = np.arange(len(counts))
        later = periods[None, :] - periods[:, None]
        metrics["period_error"] = (counts * abs(later)).sum() / counts.sum()
        # Pairs of images from different periods; a pair given one period counts as half right.
        pairs = np.triu(np.outer(counts.sum(axis=1), counts.sum(axis=1)), 1).sum()
        right = np.triu(counts @ ((np.sign(later) + 1) / 2) @ counts.T, 1).sum()
        if pairs:
            metrics["pair_order"] = right / pairs
    return {name: float(value) for name, value in metrics.items()}
