"""Simulated feature tables, and a baseline whose patches are the rows of one."""

import numpy as np

import harness


def blobs(samples, features, classes, spread=1.0, seed=0):
    """Standardised features of overlapping classes, each of two clusters, and the labels."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(samples) % classes
    centres = rng.normal(scale=spread, size=(classes, 2, features))
    x = centres[labels, rng.integers(2, size=samples)] + rng.normal(size=(samples, features))
    return ((x - x.mean(axis=0)) / x.std(axis=0)).astype(np.float32), labels


class Table(harness.FeatureBaseline):
    """A patch's only row is its features."""

    name = "table"

    def extract(self, patches):
        return patches[:, 0]


def fit_table(method, x, labels, groups=None, seed=0):
    """The fitted state, the log, and a function that scores rows."""
    context = harness.Context(seed=seed)
    fitted = method.fit(harness.Training.of(x[:, None], labels, groups), context)
    return (
        fitted,
        context.log,
        lambda rows: method.score(fitted, harness.Samples.of(rows[:, None]), context),
    )
