"""Images and a plain cross-validation for the methods that read whole images."""

import csv
from dataclasses import replace

import numpy as np
from scipy import stats

import harness
from harness_plugins.datasets.sim_ageing import SimAgeing


def simulated(**parameters):
    """Pixels, labels, groups and the planted (row, column, onset) of a small simulated scanner."""
    scanner = SimAgeing(**{"height": 280, "width": 210, "pattern": 0, "stripes": 0, **parameters})
    records = scanner.records()
    labels = np.unique([record.label for record in records], return_inverse=True)[1]
    groups = np.unique([record.group for record in records], return_inverse=True)[1]
    planted = {(defect.row, defect.column, defect.onset) for defect in scanner.planted()}
    return np.stack([scanner.render(record) for record in records]), labels, groups, planted


def from_manifest(folder):
    """Pixels, labels and groups, in the manifest's order."""
    with (folder / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    labels, groups = (
        np.unique([row[key] for row in rows], return_inverse=True)[1] for key in ("label", "group")
    )
    return np.stack([harness.read_image(folder / row["path"]) for row in rows]), labels, groups


def fit(method, pixels, labels, ordered=True):
    """The fitted method and its log."""
    context = harness.Context()
    train = replace(harness.Training.of(pixels, labels), ordered=ordered)
    return method.fit(train, context), context.log


def score(method, fitted, pixels):
    return method.score(fitted, harness.Samples.of(pixels), harness.Context())


def hits(method, pixels, labels, groups, ordered=True):
    """How many images one grouped 5-fold names correctly. Folds share features, as in a run."""
    kept, everything = {}, harness.Samples.of(pixels)

    def cache(samples, extract, key):
        if key not in kept:
            kept[key] = everything.features(extract)
        return kept[key][samples._rows]

    samples, right = replace(everything, _cache=cache), 0
    for fold in range(5):
        test = groups % 5 == fold
        train = harness.Training.of(pixels[~test], labels[~test])
        train = replace(train, samples=samples[~test], ordered=ordered)
        scores = method.score(
            method.fit(train, harness.Context()), samples[test], harness.Context()
        )
        right += (scores.argmax(axis=1) == labels[test]).sum()
    return right


def at_chance(right, images, classes):
    low, high = stats.binom.interval(0.99, images, 1 / classes)
    return low <= right <= high
