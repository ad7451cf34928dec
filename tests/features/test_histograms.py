"""SPAM and CTGF against plain loops."""

from collections import Counter
from itertools import product

import numpy as np
from numpy.testing import assert_allclose

from harness_plugins.baselines.features.ctgf import ctgf
from harness_plugins.baselines.features.levels import to_levels
from harness_plugins.baselines.features.spam import spam


def triples(rows, dy, dx):
    counts = Counter()
    for y, x in product(range(len(rows)), range(len(rows[0]))):
        if 0 <= y + 3 * dy < len(rows) and 0 <= x + 3 * dx < len(rows[0]):
            run = [rows[y + k * dy][x + k * dx] for k in range(4)]
            counts[tuple(max(-3, min(3, run[k] - run[k + 1])) for k in range(3))] += 1
    return np.reshape([counts[key] for key in product(range(-3, 4), repeat=3)], (49, 7))


def test_spam_agrees_with_a_loop_over_eight_directions(patch):
    patch = patch[-40:, -30:]
    rows = to_levels(patch[None])[0].tolist()
    directions = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)]
    counts = np.array([triples(rows, *step) for step in directions])
    for joint, over in ((True, (1, 2)), (False, 2)):
        shares = counts / np.maximum(counts.sum(over, keepdims=True), 1)
        expected = np.ravel([shares[:4].mean(axis=0), shares[4:].mean(axis=0)])
        assert_allclose(spam(patch[None], joint)[0], expected, atol=1e-12)


def test_ctgf_agrees_with_a_loop(patch):
    patch = patch[-40:, -30:]
    inverted = 255 - to_levels(patch[None])[0].astype(int)
    counts = np.zeros(2296)
    for y, x in np.ndindex(len(patch) - 2, patch.shape[1] - 2):
        window = inverted[y : y + 3, x : x + 3]
        counts[window.sum()] += 1 <= abs(window - window[1, 1]).max() <= 32
    assert_allclose(ctgf(patch[None])[0], counts / max(1, counts.sum()))
