"""The results of `open-set` and `verification` device by device, since a mean hides the twins."""

from typing import Any

import numpy as np

from harness.core.records import Catalogue, Result
from harness.evaluation.metrics.open_set import OpenSetFold
from harness.evaluation.pairs import Pairs, compares_pairs
from harness.evaluation.twins import device_models, has_twins

Rows = list[dict[str, Any]]


def device_rows(result: Result) -> Rows:
    """A row for each device that was withheld and tested. Numbers are fractions."""
    return _verification(result) if compares_pairs(result.folds[0]) else _open_set(result)


def twins_text(catalogue: Catalogue) -> str | None:
    """Which devices are taken for twins, and why."""
    if not has_twins(catalogue):
        return None
    models, basis = device_models(catalogue)
    sets = [np.flatnonzero(models == model) for model in np.flatnonzero(np.bincount(models) > 1)]
    named = [" = ".join(catalogue.classes[label] for label in each) for each in sets]
    if len(named) > 4:
        named[3:] = [f"{len(named) - 3} more"]
    return f"Twins, or devices of one model: {'; '.join(named)}. That is read from {basis}."


def _open_set(result: Result) -> Rows:
    catalogue = result.catalogue
    classes, everything = catalogue.classes, np.ones(len(catalogue.labels), bool)
    areas: dict[int, list[float]] = {}
    nearest = np.zeros((len(classes), len(classes)))
    for fold in result.folds:
        ordered = OpenSetFold(fold, catalogue)
        for label, area in ordered.areas(everything).items():
            areas.setdefault(label, []).append(area)
        labels = catalogue.labels[fold.tested]
        unknown = ~ordered.trained[labels]
        np.add.at(nearest, (labels[unknown], fold.arrays["distances"][unknown].argmin(axis=1)), 1)
    return [
        {
            "device": classes[label],
            "unknown_auroc": float(np.mean(areas[label])),
            "most_often_nearest": classes[nearest[label].argmax()],
            "share_nearest": float(nearest[label].max() / nearest[label].sum()),
        }
        for label in sorted(areas)
    ]


def _verification(result: Result) -> Rows:
    """Misleading evidence: ratios below 1 for one source, and above 1 for two."""
    classes, labels = result.catalogue.classes, result.catalogue.labels
    pairs = Pairs.of(result.folds, result.catalogue)
    misleading = np.where(pairs.same, pairs.log10_lr < 0, pairs.log10_lr > 0)
    counts, wrong = np.zeros((2, len(classes), len(classes)))
    for one, other in (pairs.first, pairs.second), (pairs.second, pairs.first):
        np.add.at(counts, (labels[one], labels[other]), 1)
        np.add.at(wrong, (labels[one], labels[other]), misleading)
    rates, rows = wrong / np.maximum(counts, 1), []
    for label in np.flatnonzero(counts.any(axis=1)):
        others = np.setdiff1d(np.flatnonzero(counts[label]), label)
        false = rates[label, others]
        rows.append(
            {
                "device": classes[label],
                "missed_matches": float(rates[label, label]) if counts[label, label] else None,
                "false_matches": float(false.mean()) if others.size else None,
                "most_often_matched": classes[others[false.argmax()]] if false.any() else None,
                "share_matched": float(false.max()) if false.any() else None,
            }
        )
    return rows
