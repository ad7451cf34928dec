"""The residual co-occurrences against a plain loop."""

from collections import Counter
from itertools import product

import numpy as np
from numpy.testing import assert_allclose
from scipy.signal import correlate2d

from harness_plugins.baselines.features.levels import to_levels
from harness_plugins.baselines.features.rich import NAMES, rich

KERNELS = [
    [[-1, 1]],
    [[-1], [1]],
    [[1, -2, 1]],
    [[1], [-2], [1]],
    [[0, 1, 0], [1, -4, 1], [0, 1, 0]],
]


def pairs(values, down, right, octaves):
    def symbol(value):
        return min(int(value).bit_length(), octaves) * np.sign(value)

    places = np.ndindex(len(values) - down, values.shape[1] - right)
    counts = Counter((symbol(values[y, x]), symbol(values[y + down, x + right])) for y, x in places)
    return [counts[key] / counts.total() for key in product(range(-octaves, octaves + 1), repeat=2)]


def test_rich_agrees_with_a_loop(patch):
    patch = np.tile(patch, (5, 5))[:23, :19]
    x, expected = to_levels(patch[None])[0].astype(int), []
    for kernel, step in product(KERNELS, [(0, 1), (1, 0)]):
        expected += pairs(correlate2d(x, kernel, "valid"), *step, 6)
    for view in (x, x.T):
        votes = correlate2d(np.sign(np.diff(view)), np.ones((16, 1), int), "valid")
        expected += pairs(votes, 0, 1, 4)
    assert len(expected) == len(set(NAMES))
    assert_allclose(rich(patch[None])[0], expected)
